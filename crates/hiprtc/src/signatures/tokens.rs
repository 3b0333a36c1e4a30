//! Splits preprocessed C++ into tokens, as far as finding declarations needs.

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
    byte.is_ascii_alphanumeric() || b"_$\\".contains(&byte) || !byte.is_ascii()
}

/// The tokens of `source`, without the lines that start with `#`.
pub(super) fn split(source: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut start) = (Vec::new(), 0);
    while start < source.len() {
        let rest = &source[start..];
        let len = match rest.as_bytes() {
            [b'#', ..] => {
                start += rest.find('\n').unwrap_or(rest.len());
                continue;
            }
            [first, ..] if first.is_ascii_whitespace() => {
                start += 1;
                continue;
            }
            [b'"' | b'\'', ..] => quoted_len(rest.as_bytes()),
            [b':', b':', ..] => 2,
            // In a number, `'` separates digits.
            [b'0'..=b'9', ..] => rest
                .bytes()
                .take_while(|&c| is_word(c) || b".'".contains(&c))
                .count(),
            [first, ..] if is_word(*first) => {
                let len = rest.bytes().take_while(|&c| is_word(c)).count();
                let is_raw = matches!(&rest[..len], "R" | "LR" | "uR" | "UR" | "u8R");
                len + raw_string_len(&rest[len..]).filter(|_| is_raw).unwrap_or(0)
            }
            _ => 1,
        };
        tokens.push(Token {
            text: &rest[..len],
            start,
        });
        start += len;
    }
    tokens
}

fn quoted_len(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != text[0] && text[at] != b'\n' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}

/// The length of the `"tag(…)tag"` that `text` starts with.
fn raw_string_len(text: &str) -> Option<usize> {
    let close = format!("){}\"", text.strip_prefix('"')?.split_once('(')?.0);
    Some(text.find(&close)? + close.len())
}
