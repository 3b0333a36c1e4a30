//! Draws a snapshot.

use std::fmt;

use super::snapshot::{MemorySnapshot, RangeState};
use crate::error::Bytes;

const MARGIN: f64 = 16.0;
/// The width of the largest segment.
const WIDTH: f64 = 960.0;
const LEGEND_ENTRY: f64 = WIDTH / 4.0;
const TOP: f64 = 72.0;
const BAR: f64 = 18.0;
const GAP: f64 = 6.0;
/// A range is at least this wide, so that the small buffer which keeps a large segment can be seen.
const THINNEST: f64 = 1.0;

/// Colours that stay distinct with the common kinds of colour blindness.
fn colour(state: RangeState) -> &'static str {
    match state {
        RangeState::Live => "#0072b2",
        RangeState::Graph => "#cc79a7",
        RangeState::Busy => "#e69f00",
        RangeState::Free => "#d9d9d9",
    }
}

impl MemorySnapshot {
    /// A picture in SVG, which any browser shows. Each segment is a bar, all to one scale, and pointing at a
    /// range tells its address and size.
    pub fn to_svg(&self) -> String {
        Picture(self).to_string()
    }
}

struct Picture<'a>(&'a MemorySnapshot);

impl Picture<'_> {
    /// How many units a byte is wide.
    fn scale(&self) -> f64 {
        let largest = self.0.segments.iter().map(|segment| segment.bytes).max();
        WIDTH / largest.unwrap_or(1).max(1) as f64
    }

    /// Where each segment's bar starts. Small ones share a row.
    fn corners(&self) -> Vec<(f64, f64)> {
        let (mut x, mut y, scale) = (0.0, TOP, self.scale());
        let mut place = |width: f64| {
            if x > 0.0 && x + width > WIDTH {
                (x, y) = (0.0, y + BAR + GAP);
            }
            let corner = (MARGIN + x, y);
            x += width.max(THINNEST) + GAP;
            corner
        };
        let widths = self
            .0
            .segments
            .iter()
            .map(|segment| segment.bytes as f64 * scale);
        widths.map(&mut place).collect()
    }

    fn legend(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headline = self.0.headline();
        writeln!(
            f,
            r#"<text x="{MARGIN}" y="26" font-weight="bold">{headline}</text>"#
        )?;
        for (index, state) in (0u8..).zip(RangeState::ALL) {
            let (x, fill) = (MARGIN + f64::from(index) * LEGEND_ENTRY, colour(state));
            let (bytes, name) = (Bytes(self.0.bytes_in(state)), state.name());
            writeln!(
                f,
                r#"<rect x="{x}" y="41" width="12" height="12" fill="{fill}"/>"#
            )?;
            writeln!(f, r#"<text x="{}" y="52">{bytes} {name}</text>"#, x + 18.0)?;
        }
        Ok(())
    }
}

impl fmt::Display for Picture<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (corners, scale) = (self.corners(), self.scale());
        let width = WIDTH + 2.0 * MARGIN;
        let height = corners.last().map_or(TOP, |&(_, y)| y + BAR + MARGIN);
        let style = r#"font-family="sans-serif" font-size="13""#;
        let size = format!(r#"width="{width}" height="{height}""#);
        writeln!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>"#
        )?;
        writeln!(f, r#"<rect {size} fill="white"/>"#)?;
        self.legend(f)?;
        for (segment, (left, y)) in self.0.segments.iter().zip(corners) {
            // Buffers are drawn last, over the thin ranges beside them.
            for state in RangeState::ALL.into_iter().rev() {
                for range in segment.ranges.iter().filter(|range| range.state == state) {
                    let x = left + (range.address.get() - segment.address.get()) as f64 * scale;
                    let width = range.bytes as f64 * scale;
                    // A hairline parts neighbours.
                    let width = (width - 0.5).max(THINNEST);
                    let (address, bytes) = (range.address, Bytes(range.bytes));
                    writeln!(
                        f,
                        r#"<rect x="{x:.1}" y="{y}" width="{width:.1}" height="{BAR}" fill="{}"><title>{bytes} at {address:?}, {}</title></rect>"#,
                        colour(state),
                        state.name(),
                    )?;
                }
            }
        }
        writeln!(f, "</svg>")
    }
}
