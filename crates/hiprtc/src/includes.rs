//! Finds the file names that source text asks for.
//!
//! It does not preprocess, so it also finds those in comments and in branches that are never
//! taken. Watching a file too many costs one `stat`.

use std::path::{Path, PathBuf};

use memchr::memmem;

/// What one file asks for.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Includes {
    pub(crate) names: Vec<PathBuf>,
    /// An `#include` takes its name from a macro, so only the compiler knows what it opens.
    pub(crate) has_computed: bool,
    /// It reads the clock, or a file that neither this scan nor the compiler's list of headers shows.
    pub(crate) has_hidden: bool,
}

pub(crate) fn scan(text: &[u8]) -> Includes {
    let mut found = Includes {
        has_hidden: [".incbin", "__DATE__", "__TIME__", "__TIMESTAMP__"]
            .iter()
            .any(|word| memmem::find(text, word.as_bytes()).is_some()),
        ..Includes::default()
    };
    for keyword in ["include", "import", "embed"] {
        for at in memmem::find_iter(text, keyword) {
            let before = &text[..at];
            let after = &text[at + keyword.len()..];
            let after = after.strip_prefix(b"_next").unwrap_or(after);
            if let Some(before) = before.strip_suffix(b"__has_") {
                let argument = skip_blanks(after).strip_prefix(b"(").map(skip_blanks);
                found.names.extend(argument.and_then(file_name));
                // The compiler lists no file that it only looks for, so a macro hides the name.
                let is_macro = matches!(argument, Some([b'_' | b'a'..=b'z' | b'A'..=b'Z', ..]));
                found.has_hidden |= is_macro && !before.trim_ascii_end().ends_with(b"define");
            } else if before.trim_ascii_end().ends_with(b"#") {
                match file_name(after) {
                    Some(name) => found.names.push(name),
                    None if keyword == "embed" => {
                        found.has_hidden |= after.first().is_some_and(u8::is_ascii_whitespace)
                    }
                    None => found.has_computed = true,
                }
            } else if keyword == "include" && before.ends_with(b".") {
                // The assembler's directive, inside a string.
                found.has_hidden |= after.trim_ascii_start().starts_with(b"\\\"");
            }
        }
    }
    found
}

/// Whether a header belongs to one of ROCm's libraries for use in kernels.
pub(crate) fn is_device_library(name: &Path) -> bool {
    [
        "hipcub", "hiprand", "rocprim", "rocrand", "rocwmma", "thrust",
    ]
    .iter()
    .any(|folder| name.starts_with(folder))
}

/// The `"name"` or `<name>` that `text` starts with.
fn file_name(text: &[u8]) -> Option<PathBuf> {
    let (close, rest) = match skip_blanks(text) {
        [b'"', rest @ ..] => (b'"', rest),
        [b'<', rest @ ..] => (b'>', rest),
        _ => return None,
    };
    let end = memchr::memchr2(close, b'\n', rest).filter(|&end| end != 0 && rest[end] == close)?;
    Some(path_from_bytes(&rest[..end]))
}

/// Skips spaces, continued lines and block comments.
fn skip_blanks(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [b' ' | b'\t', rest @ ..]
            | [b'\\', b'\n', rest @ ..]
            | [b'\\', b'\r', b'\n', rest @ ..] => rest,
            [b'/', b'*', rest @ ..] => {
                memmem::find(rest, b"*/").map_or(&[], |end| &rest[end + 2..])
            }
            _ => return text,
        };
    }
}

pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_every_spelling() {
        let found = scan(
            b"#include <a.h>\n  #  include\t\"b c.h\"\n#include_next <d>\n#include /* e */ \\\n <f/g.h>\n\
              #if __has_include( \"h.h\" )\n#import \"i.h\"\n#embed \"j.bin\"\nint include = 1; // embedded",
        );
        let names = ["a.h", "b c.h", "d", "f/g.h", "h.h", "i.h", "j.bin"]
            .map(PathBuf::from)
            .to_vec();
        assert_eq!(
            found,
            Includes {
                names,
                ..Includes::default()
            }
        );
    }

    #[test]
    fn notices_what_it_cannot_follow() {
        assert!(scan(b"#include NAME\n").has_computed);
        assert!(scan(b"#include \"unfinished\n\"").has_computed);
        assert!(scan(b"const char built[] = __TIME__;").has_hidden);
        assert!(scan(b"#embed NAME\n").has_hidden);
        assert!(scan(b"#if __has_include( NAME )\n").has_hidden);
        assert!(!scan(b"#if !defined(__has_include)\n#define __has_include(x) 0\n").has_hidden);
        assert!(scan(br#"asm(".incbin \"table.bin\"");"#).has_hidden);
        assert!(scan(br#"asm(".include \"macros.s\"");"#).has_hidden);
    }
}
