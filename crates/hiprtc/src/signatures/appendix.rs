//! The C++ that follows a source, and makes the compiler write the table of its kernels' signatures.

use std::collections::BTreeSet;

use super::declarations::{Declaration, Kind};
use super::tokens;

/// What the compiler's messages call the appendix.
pub(super) const NAME: &str = "<kernel signatures>";
/// The symbol that `hsaco` looks for.
const TABLE: &str = "__hsaco_signatures_1";
/// LLVM leaves only a few sections out of the loaded image, and knows them by name. In any other,
/// the table would move the code and change the distances from it to its data.
const SECTION: &str = ".llvmcmd";

/// `None` if there is nothing to describe. Each name expression comes as the caller spelled it, and
/// as the compiler takes it.
pub(super) fn write(kernels: &[Declaration<'_>], expressions: &[(&str, &str)]) -> Option<String> {
    // Name expressions may use the source's macros, while the rest must be safe from them.
    let (mut with_macros, mut without_macros, mut rows) =
        (String::new(), String::new(), Vec::new());
    for (spelling, expression) in expressions {
        if !spelling.contains(['\t', '\n']) {
            let alias = format!("__hsaco_type_{}", rows.len());
            with_macros += &format!("using {alias} = decltype(&{expression});\n");
            rows.push((format!("expression {spelling}\t"), alias));
        }
    }
    for kernel in kernels {
        let named = kernel.namespaces.iter().filter(|name| !name.is_empty());
        let scope: String = named.map(|name| format!("{name}::")).collect();
        let names: Vec<_> = kernel
            .parameters
            .iter()
            .map(|p| p.name.unwrap_or("-"))
            .collect();
        let start = match kernel.kind {
            Kind::ExternC => format!("symbol {}\t{}", kernel.name, names.join(" ")),
            _ => format!("name {scope}{}\t{}", kernel.name, names.join(" ")),
        };
        if kernel.kind == Kind::Template {
            rows.push((start, "void".to_owned()));
        } else {
            let alias = format!("__hsaco_type_{}", rows.len());
            without_macros += &pointer_type(kernel, &alias);
            rows.push((start, format!("::{scope}{alias}")));
        }
    }
    if rows.is_empty() {
        return None;
    }

    without_macros += include_str!("describe.h");
    without_macros += "struct __hsaco_table {\n";
    for (index, (start, ty)) in rows.iter().enumerate() {
        without_macros += &format!(
            "char __hsaco_start_{index}[{}] = {}; __hsaco::Parameters<{ty}>::Text __hsaco_types_{index}{{}};\n",
            start.len() + 1,
            literal(start)
        );
    }
    without_macros += &format!(
        "}};\n__attribute__((device, used, section(\"{SECTION}\"))) static constexpr __hsaco_table {TABLE}{{}};\n"
    );
    Some(format!(
        "#line 1 \"{NAME}\"\n#pragma clang diagnostic push\n#pragma clang diagnostic ignored \"-Weverything\"\n\
         {with_macros}{}#pragma clang diagnostic pop\n#line 1 \"<name expressions>\"\n",
        shielded(&without_macros)
    ))
}

/// Declares `alias` beside `kernel`, as the type of its address. The cast picks it from among
/// functions of the same name, and fails unless the parameters are really its own.
fn pointer_type(kernel: &Declaration<'_>, alias: &str) -> String {
    let open: String = kernel
        .namespaces
        .iter()
        .map(|name| format!("namespace {name} {{ "))
        .collect();
    let close = " }".repeat(kernel.namespaces.len());
    let parameters: Vec<_> = kernel.parameters.iter().map(|p| p.text).collect();
    let (parameters, name) = (parameters.join(", "), kernel.name);
    format!(
        "{open}using {alias} = decltype(static_cast<void (*)({parameters})>(&{name}));{close}\n"
    )
}

/// `code`, with every macro that it could meet undefined around it.
fn shielded(code: &str) -> String {
    let uncommented: Vec<_> = code
        .lines()
        .filter(|line| !line.starts_with("//"))
        .collect();
    let code = uncommented.join("\n");
    let tokens = tokens::all(&code);
    let words = tokens
        .iter()
        .filter(|token| token.is_identifier())
        .map(|token| token.text);
    let words: BTreeSet<_> = words
        .filter(|word| !word.starts_with("__hsaco") && *word != "defined")
        .collect();
    let each = |line: fn(&str) -> String| words.iter().copied().map(line).collect::<String>();
    let hide = each(|word| format!("#pragma push_macro(\"{word}\")\n#undef {word}\n"));
    let restore = each(|word| format!("#pragma pop_macro(\"{word}\")\n"));
    format!("{hide}{code}\n{restore}")
}

fn literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' ' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

/// The table in a listing of LLVM's, where it is a line of strings such as `c"void\00"`.
pub(super) fn table_in_listing(listing: &[u8]) -> Option<Vec<u8>> {
    let listing = String::from_utf8_lossy(listing);
    let defines_table = |line: &&str| {
        line.split_once(" = ")
            .is_some_and(|(name, _)| name.starts_with('@') && name.contains(TABLE))
    };
    let mut pieces = listing.lines().find(defines_table)?.split('"');
    let mut table = Vec::new();
    while let (Some(before), Some(quoted)) = (pieces.next(), pieces.next()) {
        // Types' names are quoted too.
        let mut rest = if before.ends_with(" c") { quoted } else { "" };
        while let Some((plain, escaped)) = rest.split_once('\\') {
            table.extend(plain.bytes());
            let (byte, len) = match escaped.starts_with('\\') {
                true => (b'\\', 1),
                false => (u8::from_str_radix(escaped.get(..2)?, 16).ok()?, 2),
            };
            table.push(byte);
            rest = &escaped[len..];
        }
        table.extend(rest.bytes());
    }
    Some(table)
}
