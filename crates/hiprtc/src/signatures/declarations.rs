//! Finds the kernels that preprocessed C++ declares in its namespaces.
//!
//! It knows brackets and a few keywords, and no types. What it cannot make out, it passes over.

use super::tokens::{self, Token};

#[derive(Debug, PartialEq)]
pub(super) struct Declaration<'a> {
    /// Outermost first. An anonymous one is empty.
    pub(super) namespaces: Vec<&'a str>,
    pub(super) name: &'a str,
    pub(super) kind: Kind,
    pub(super) parameters: Vec<Parameter<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    ExternC,
    Cpp,
    Template,
}

#[derive(Debug, PartialEq)]
pub(super) struct Parameter<'a> {
    /// Its declaration, without a default value.
    pub(super) text: &'a str,
    pub(super) name: Option<&'a str>,
}

/// Words that brackets follow, but that name no function or parameter.
#[rustfmt::skip]
const OPERATORS: &[&str] = &[
    "__attribute__", "__attribute", "__declspec", "alignas", "decltype", "__decltype", "typeof", "__typeof",
    "__typeof__", "noexcept", "throw", "requires", "asm", "__asm", "__asm__", "_BitInt",
];
const QUALIFIERS: &[&str] = &[
    "const",
    "volatile",
    "__const",
    "__restrict",
    "__restrict__",
    "register",
];
/// Words after which a type's name must follow.
const TAGS: &[&str] = &["::", "struct", "class", "union", "enum", "typename"];
#[rustfmt::skip]
const BUILTIN_TYPES: &[&str] = &[
    "void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double", "__int128",
    "_Complex", "_Float16", "auto",
];

/// A token, or a pair of brackets with what they hold.
#[derive(Clone, Copy)]
struct Tree<'t, 'a>(&'t [Token<'a>]);

impl<'t, 'a> Tree<'t, 'a> {
    /// The token, or the opening bracket.
    fn text(&self) -> &'a str {
        self.0[0].text
    }

    fn inside(&self) -> Vec<Self> {
        trees(self.0.get(1..self.0.len() - 1).unwrap_or_default())
    }
}

fn trees<'t, 'a>(mut tokens: &'t [Token<'a>]) -> Vec<Tree<'t, 'a>> {
    let mut found = Vec::new();
    while !tokens.is_empty() {
        let mut depth = 0;
        let last = tokens.iter().position(|token| {
            match token.text {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
            depth <= 0
        });
        let (tree, rest) = tokens.split_at(last.map_or(tokens.len(), |last| last + 1));
        found.push(Tree(tree));
        tokens = rest;
    }
    found
}

/// The kernels that `source` defines, in order.
pub(super) fn kernels(source: &str) -> Vec<Declaration<'_>> {
    let tokens = tokens::outline(source);
    let mut search = Search {
        source,
        declared_in_c: Vec::new(),
        found: Vec::new(),
    };
    search.scope(&trees(&tokens), &[], false, 0);
    search.found
}

struct Search<'a> {
    source: &'a str,
    /// A definition takes its linkage from an earlier declaration.
    declared_in_c: Vec<(Vec<&'a str>, &'a str)>,
    found: Vec<Declaration<'a>>,
}

impl<'a> Search<'a> {
    fn scope(&mut self, trees: &[Tree<'_, 'a>], namespaces: &[&'a str], is_c: bool, depth: usize) {
        // The compiler stops there too.
        if depth > 256 {
            return;
        }
        for declaration in trees.split_inclusive(|tree| matches!(tree.text(), ";" | "{")) {
            let Some((end, head)) = declaration.split_last() else {
                continue;
            };
            let has_body = end.text() == "{";
            let words: Vec<_> = plain(head).iter().map(Tree::text).collect();
            let (is_c, words) = match &words[..] {
                ["extern", language @ ("\"C\"" | "\"C++\""), rest @ ..] => {
                    (*language == "\"C\"", rest)
                }
                words => (is_c, words),
            };
            match words {
                [] if has_body => self.scope(&end.inside(), namespaces, is_c, depth + 1),
                ["namespace", path @ ..] | ["inline", "namespace", path @ ..] if has_body => {
                    let names = path
                        .iter()
                        .filter(|word| !matches!(**word, "::" | "inline"));
                    let names = names.copied().chain(path.is_empty().then_some(""));
                    let inner: Vec<_> = namespaces.iter().copied().chain(names).collect();
                    self.scope(&end.inside(), &inner, is_c, depth + 1);
                }
                _ if is_kernel(head) => drop(self.kernel(head, namespaces, is_c, has_body)),
                _ => {}
            }
        }
    }

    fn kernel(
        &mut self,
        head: &[Tree<'_, 'a>],
        outer: &[&'a str],
        is_c: bool,
        has_body: bool,
    ) -> Option<()> {
        let head = plain(head);
        let list = head.iter().rposition(|tree| tree.text() == "(")?;
        // A specialisation has `>` here, and takes its parameters' names from the template.
        let (name, mut before) = head[..list]
            .split_last()
            .filter(|(name, _)| name.0[0].is_identifier())?;
        let mut namespaces = outer.to_vec();
        while let [rest @ .., namespace, colons] = before
            && colons.text() == "::"
        {
            if namespace.text() == "void" {
                namespaces.drain(..outer.len());
                break;
            }
            namespaces.insert(outer.len(), namespace.text());
            before = rest;
        }
        let id = (namespaces, name.text());
        if !has_body {
            self.declared_in_c.extend(is_c.then_some(id));
            return None;
        }
        let has = |word| before.iter().any(|tree| tree.text() == word);
        let list = head[list].inside();
        let kind = if has("template") || list.iter().any(|tree| tree.text() == "auto") {
            Kind::Template
        } else if (is_c && !has("static")) || self.declared_in_c.contains(&id) {
            Kind::ExternC
        } else {
            Kind::Cpp
        };
        self.found.push(Declaration {
            namespaces: id.0,
            name: id.1,
            kind,
            parameters: parameters(&list, self.source),
        });
        Some(())
    }
}

fn is_kernel(head: &[Tree<'_, '_>]) -> bool {
    head.windows(2).any(|pair| {
        let is_global = |token: &Token<'_>| matches!(token.text, "global" | "__global__");
        pair[0].text().starts_with("__attribute") && pair[1].0.iter().any(is_global)
    })
}

/// `trees` without attributes, and without what `decltype` and its like are applied to.
fn plain<'t, 'a>(mut trees: &[Tree<'t, 'a>]) -> Vec<Tree<'t, 'a>> {
    let mut kept = Vec::new();
    while let [first, rest @ ..] = trees {
        trees = rest;
        if OPERATORS.contains(&first.text()) && rest.first().is_some_and(|next| next.text() == "(")
        {
            trees = &rest[1..];
            let is_type = ["decltype", "typeof", "_BitInt"]
                .iter()
                .any(|word| first.text().contains(word));
            kept.extend(is_type.then_some(*first));
        } else if !matches!(first.0, [open, next, ..] if open.text == "[" && next.text == "[") {
            kept.push(*first);
        }
    }
    kept
}

fn parameters<'a>(list: &[Tree<'_, 'a>], source: &'a str) -> Vec<Parameter<'a>> {
    if matches!(list, [only] if only.text() == "void") {
        return Vec::new();
    }
    // In a default value, `<` is more likely to compare or shift than to open a list.
    let (mut angles, mut in_default) = (0, false);
    let pieces = list.split(|tree| {
        match tree.text() {
            "<" if !in_default => angles += 1,
            ">" if !in_default => angles -= 1,
            "=" if angles <= 0 => in_default = true,
            "," if angles <= 0 => {
                (angles, in_default) = (0, false);
                return true;
            }
            _ => {}
        }
        false
    });
    let parameters = pieces.filter_map(|piece| {
        let mut angles = 0;
        let default = piece.iter().position(|tree| {
            angles += i32::from(tree.text() == "<") - i32::from(tree.text() == ">");
            tree.text() == "=" && angles <= 0
        });
        let piece = &piece[..default.unwrap_or(piece.len())];
        Some(Parameter {
            text: &source[piece.first()?.0[0].start..piece.last()?.0.last()?.end()],
            name: declared_name(piece),
        })
    });
    parameters.collect()
}

fn declared_name<'a>(parameter: &[Tree<'_, 'a>]) -> Option<&'a str> {
    let mut words = plain(parameter);
    // The name of a pointer to an array or a function is in brackets: `float (*rows)[4]`.
    let is_declarator = |tree: &Tree<'_, '_>| matches!(tree.0, [_, next, ..] if tree.text() == "(" && matches!(next.text, "*" | "&"));
    if let Some(declarator) = words.iter().find(|tree| is_declarator(tree)) {
        words = plain(&declarator.inside());
    }
    words.retain(|tree| !QUALIFIERS.contains(&tree.text()) && tree.text() != "[");
    let [.., before, last] = &words[..] else {
        return None;
    };
    let is_name = last.0[0].is_identifier()
        && !BUILTIN_TYPES.contains(&last.text())
        && !TAGS.contains(&before.text());
    is_name.then(|| last.text())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(source: &str) -> Vec<String> {
        let source = source.replace("KERNEL", "__attribute__((global)) void");
        let describe = |kernel: &Declaration<'_>| {
            let names = kernel.parameters.iter().map(|p| p.name.unwrap_or("-"));
            let path = [&kernel.namespaces[..], &[kernel.name]].concat().join("::");
            format!(
                "{:?} {path}({})",
                kernel.kind,
                Vec::from_iter(names).join(" ")
            )
        };
        kernels(&source).iter().map(describe).collect()
    }

    #[test]
    fn follows_namespaces_and_linkage() {
        let source = r#"
            extern "C" KERNEL early(int);
            KERNEL early(int n) {}
            extern "C" { namespace a::b { KERNEL one(void) {} } extern "C++" KERNEL two() {} }
            namespace { inline namespace v1 __attribute__((visibility("default"))) { KERNEL three() {} } }
            namespace c { KERNEL four(); } KERNEL c::four() {}
            struct S { static KERNEL member() {} };
            template <class T, int N = f(1)> KERNEL five(T* x) {}
            template <> KERNEL five<int>(int* y) {}
            KERNEL __attribute__((amdgpu_flat_work_group_size(1, 64))) six(int global) noexcept(true) {}
        "#;
        let expected = [
            "ExternC early(n)",
            "ExternC a::b::one()",
            "Cpp two()",
            "Cpp ::v1::three()",
            "Cpp c::four()",
            "Template five(x)",
            "Cpp six(global)",
        ];
        assert_eq!(found(source), expected);
    }

    #[test]
    fn tells_names_from_types() {
        let source = "KERNEL k(const size_t, unsigned int, struct S, a::B, P<int, (1 > 2)> p, float* __restrict__,
            float* const __restrict__ q, float (*rows)[4], int m[2][3], decltype(x) d, [[maybe_unused]] T t,
            int shift = 1 << 2, int last = 0) {}";
        assert_eq!(
            found(source),
            ["Cpp k(- - - - p - q rows m d t shift last)"]
        );
    }

    #[test]
    fn is_not_misled_by_literals_or_by_being_cut_short() {
        let literals = "auto a = \"{ \\\" é\"; char b = '{', c = u8'{'; int d = 1'000; auto e = R\"x( )\" { )x\";\n\
                        #pragma unroll {\n";
        let source = &format!("{literals} void f() {{ {literals} }} KERNEL k(int é) {{}}");
        assert_eq!(found(source), ["Cpp k(é)"]);
        for (at, _) in source.char_indices() {
            assert!(found(&source[..at]).len() <= 1 && found(&source[at..]).len() <= 1);
        }
    }
}
