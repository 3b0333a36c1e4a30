//! Reading Matrix Market files.
//!
//! `sprs` parses the entries and mirrors them. Left to itself it spins on a file with no size line, panics on
//! an entry outside the matrix, ignores surplus entries, and says no more of a fault than that there is one.
//! So it is shown only the lines that count, under a size line that cannot be exceeded.

use std::io::{Cursor, Read};
use std::ops::Neg;

use sprs::TriMat;
use sprs::num_kinds::{Pattern, PrimitiveKind};
use sprs::num_matrixmarket::{MatrixMarketConjugate, MatrixMarketRead};

use crate::{Complex, Element, Error, Result};

/// Reads a sparse matrix in the Matrix Market format, for [`from_sprs`](crate::SparseMatrix::from_sprs). It needs
/// the feature `sprs`.
///
/// Symmetric, skew-symmetric and Hermitian files give the whole matrix. Real and integer files are read as any
/// type, and each entry of a pattern file as 1.
///
/// ```
/// let text = "%%MatrixMarket matrix coordinate integer symmetric\n2 2 1\n2 1 7\n";
/// let matrix = rocsparse::read_matrix_market::<f32>(text.as_bytes())?.to_csr::<usize>();
/// assert_eq!((matrix.get(0, 1), matrix.get(1, 0)), (Some(&7.0), Some(&7.0)));
/// # Ok::<(), rocsparse::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::Io`], or [`Error::MatrixMarket`] with the line that is wrong. That includes a dense `array`, a complex
/// file for a real type, and a value too large for the type.
pub fn read_matrix_market<T: Element>(mut reader: impl Read) -> Result<TriMat<T>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map_err(Error::Io)?;
    // Comments are often in another encoding.
    let text = String::from_utf8_lossy(&bytes);
    let file = File::outline(text.trim_start_matches('\u{feff}'))?;
    match file.field.as_str() {
        "real" | "integer" | "unsigned-integer" => file.entries("real", |value: f64| value.into()),
        "pattern" => file.entries("pattern", |_: Pattern| Complex::ONE),
        "complex" if T::IS_COMPLEX => file.entries("complex", |value: Complex<f64>| value),
        "complex" => Err(file
            .banner
            .error(format!("complex values cannot be read as {}", T::NAME))),
        _ => Err(file
            .banner
            .expected("values that are real, integer, complex or pattern")),
    }
}

#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    text: &'a str,
}

impl Line<'_> {
    fn error(self, problem: String) -> Error {
        Error::MatrixMarket {
            line: self.number,
            problem,
        }
    }

    /// Whether an entry says `inf` or `nan`. Digits that are too large for an `f64` also parse as infinity.
    fn spells_non_finite(self) -> bool {
        self.text.contains(['n', 'N'])
    }

    fn expected(self, what: &str) -> Error {
        let start: String = self.text.chars().take(60).collect();
        self.error(format!("expected {what}, but found {start:?}"))
    }
}

struct File<'a> {
    banner: Line<'a>,
    field: String,
    symmetry: String,
    shape: (usize, usize),
    entries: Vec<Line<'a>>,
}

impl<'a> File<'a> {
    /// Reads the banner and the size line, and finds the lines of the entries.
    fn outline(text: &'a str) -> Result<Self> {
        let lines = (1..)
            .zip(text.lines().flat_map(|line| line.split('\r')))
            .map(|(number, text)| Line {
                number,
                text: text.trim(),
            });
        let mut lines = lines.filter(|line| !line.text.is_empty());
        let banner = lines.next().unwrap_or(Line {
            number: 1,
            text: "",
        });
        let lowercase = banner.text.to_lowercase();
        let words = Vec::from_iter(lowercase.split_whitespace());
        let ["%%matrixmarket", "matrix", "coordinate", field, symmetry] = words[..] else {
            return Err(banner.expected("uncompressed UTF-8 that starts like `%%MatrixMarket matrix coordinate real general`"));
        };
        // `sprs` cannot conjugate real numbers or negate a pattern.
        let symmetry =
            match (field, symmetry) {
                ("complex", "hermitian") | (_, "general" | "symmetric") => symmetry,
                (_, "hermitian") => "symmetric",
                (_, "skew-symmetric") if field != "pattern" => symmetry,
                _ => return Err(banner.expected(
                    "a matrix that is general, symmetric, hermitian, or skew-symmetric with values",
                )),
            };

        let mut lines = lines.filter(|line| !line.text.starts_with('%'));
        let size = lines
            .next()
            .ok_or_else(|| banner.error("no line of sizes follows".into()))?;
        let numbers: Result<Vec<usize>, _> = size.text.split_whitespace().map(str::parse).collect();
        let Ok(&[rows, cols, count]) = numbers.as_deref() else {
            return Err(size.expected("the numbers of rows, columns and entries"));
        };
        if symmetry != "general" && rows != cols {
            return Err(size.error(format!("a {symmetry} matrix must be square")));
        }
        let entries = Vec::from_iter(lines);
        if entries.len() != count {
            return Err(size.error(format!(
                "it announces {count} entries, but {} lines follow",
                entries.len()
            )));
        }
        Ok(Self {
            banner,
            field: field.into(),
            symmetry: symmetry.into(),
            shape: (rows, cols),
            entries,
        })
    }

    /// Reads the entries as values of `field`, checks them, and converts them.
    fn entries<T: Element, Value>(
        &self,
        field: &str,
        widen: fn(Value) -> Complex<f64>,
    ) -> Result<TriMat<T>>
    where
        Value:
            PrimitiveKind + MatrixMarketRead + MatrixMarketConjugate + Neg<Output = Value> + Clone,
    {
        let parsed = self.parse::<Value>(field)?;
        let (rows, cols) = self.shape;
        let mut matrix = TriMat::with_capacity(self.shape, parsed.nnz());
        let (mut triplets, mut is_lower) = (parsed.triplet_iter(), None);
        for line in &self.entries {
            let Some(listed @ (_, (row, col))) = triplets.next() else {
                break;
            };
            if row >= rows || col >= cols {
                return Err(line.expected(&format!("an entry of a {rows} × {cols} matrix")));
            }
            let is_mirrored = self.symmetry != "general" && row != col;
            if is_mirrored && *is_lower.get_or_insert(row > col) != (row > col) {
                return Err(line.error(format!(
                    "a {} file lists one triangle, but this has entries in both; call it general if it is whole",
                    self.symmetry
                )));
            }
            let mirror = is_mirrored.then(|| triplets.next()).flatten();
            for (value, (row, col)) in [listed].into_iter().chain(mirror) {
                let value = widen(value.clone());
                if !T::nearest(value).is_finite() && !line.spells_non_finite() {
                    return Err(line.expected(&format!("a value that {} can hold", T::NAME)));
                }
                matrix.add_triplet(row, col, T::nearest(value));
            }
        }
        Ok(matrix)
    }

    /// The entries in the order of their lines, each followed by its mirror image if it has one.
    fn parse<Value>(&self, field: &str) -> Result<TriMat<Value>>
    where
        Value:
            PrimitiveKind + MatrixMarketRead + MatrixMarketConjugate + Neg<Output = Value> + Clone,
    {
        let (symmetry, most, count) = (&self.symmetry, usize::MAX, self.entries.len());
        let mut text =
            format!("%%MatrixMarket matrix coordinate {field} {symmetry}\n{most} {most} {count}\n");
        let start = text.len();
        text.extend(self.entries.iter().flat_map(|line| [line.text, "\n"]));
        let mut cursor = Cursor::new(&text);
        sprs::io::read_matrix_market_from_bufread(&mut cursor).map_err(|_| {
            let read = text
                .get(start..cursor.position() as usize)
                .unwrap_or_default();
            let line = read
                .lines()
                .count()
                .checked_sub(1)
                .map_or(self.banner, |last| self.entries[last]);
            let value = match field {
                "pattern" => "",
                "complex" => ", and two numbers like 1.5e-3",
                _ => ", and a number like 1.5e-3",
            };
            let place = if symmetry == "skew-symmetric" {
                ", off the diagonal"
            } else {
                ""
            };
            line.expected(&format!(
                "a row and a column that count from 1{place}{value}"
            ))
        })
    }
}
