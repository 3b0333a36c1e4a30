//! Splits preprocessed C++ into tokens, as far as finding declarations needs.
//!
//! It reads megabytes of headers, and in a build script it is not optimised. So its loops index
//! bytes, and it makes no tokens of the bodies of functions and classes, which are most of the text.

/// An identifier, a literal, `::`, or one character of punctuation.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) text: &'a str,
    /// Where it starts in the source.
    pub(super) start: usize,
}

impl Token<'_> {
    pub(super) fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub(super) fn is_identifier(&self) -> bool {
        !self.text.starts_with(|c: char| c.is_ascii_digit()) && self.text.bytes().all(is_word)
    }
}

fn is_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'_' | b'A'..=b'Z' | b'0'..=b'9' | b'$' | b'\\' | 0x80..)
}

/// The tokens of `source`, without the lines that start with `#`.
pub(super) fn all(source: &str) -> Vec<Token<'_>> {
    let first = next(source, 0);
    std::iter::successors(first, |token| next(source, token.end())).collect()
}

/// As [`all`], but braces are left empty unless they are a namespace's or those of `extern "C"`.
pub(super) fn outline(source: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut at, mut opens_scope) = (Vec::new(), 0, false);
    while let Some(token) = next(source, at) {
        at = token.end();
        match token.text.as_bytes() {
            b"namespace" => opens_scope = true,
            b"{" if !opens_scope && !tokens.last().is_some_and(is_string) => {
                at = body_end(source, at)
            }
            b"{" | b";" => opens_scope = false,
            _ => {}
        }
        tokens.push(token);
    }
    tokens
}

fn is_string(token: &Token<'_>) -> bool {
    token.text.starts_with('"')
}

/// Where the brace is that closes the one just before `at`.
fn body_end(source: &str, mut at: usize) -> usize {
    let (bytes, mut depth) = (source.as_bytes(), 0);
    while at < bytes.len() {
        match bytes[at] {
            b'{' => depth += 1,
            b'}' if depth == 0 => break,
            b'}' => depth -= 1,
            b'#' => at = line_end(bytes, at),
            b'"' | b'\'' => {
                // The word before it tells a raw string, or a separator of digits.
                let word = bytes[..at]
                    .iter()
                    .rev()
                    .take_while(|&&c| is_word(c))
                    .count();
                let end = token_end(source, at - word);
                at = if end > at { end } else { token_end(source, at) } - 1;
            }
            _ => {}
        }
        at += 1;
    }
    at.min(bytes.len())
}

fn line_end(bytes: &[u8], at: usize) -> usize {
    memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |len| at + len)
}

fn next(source: &str, mut start: usize) -> Option<Token<'_>> {
    let bytes = source.as_bytes();
    while start < bytes.len() {
        match bytes[start] {
            b' ' | b'\t'..=b'\r' => start += 1,
            b'#' => start = line_end(bytes, start),
            _ => {
                let text = &source[start..token_end(source, start)];
                return Some(Token { text, start });
            }
        }
    }
    None
}

fn token_end(source: &str, start: usize) -> usize {
    let bytes = source.as_bytes();
    let (first, mut end) = (bytes[start], start + 1);
    match first {
        b'"' | b'\'' => {
            while end < bytes.len() && bytes[end] != first && bytes[end] != b'\n' {
                end += if bytes[end] == b'\\' { 2 } else { 1 };
            }
            bytes.len().min(end + 1)
        }
        b':' if bytes.get(end) == Some(&b':') => end + 1,
        _ if is_word(first) => {
            // In a number, `'` separates digits.
            let is_number = first.is_ascii_digit();
            while end < bytes.len()
                && (is_word(bytes[end]) || (is_number && matches!(bytes[end], b'.' | b'\'')))
            {
                end += 1;
            }
            match bytes[end - 1] == b'R'
                && matches!(&source[start..end], "R" | "LR" | "uR" | "UR" | "u8R")
            {
                true => end + raw_string_len(&source[end..]).unwrap_or(0),
                false => end,
            }
        }
        _ => end,
    }
}

/// The length of the `"tag(…)tag"` that `text` starts with.
fn raw_string_len(text: &str) -> Option<usize> {
    let close = format!("){}\"", text.strip_prefix('"')?.split_once('(')?.0);
    Some(text.find(&close)? + close.len())
}
