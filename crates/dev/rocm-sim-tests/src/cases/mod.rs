//! Kernels with a classic mistake, each beside a right one that resembles it.

/// What every file includes as `case.h`.
pub const HEADER: &str = include_str!("case.h");

/// The name and the text of each file.
pub const FILES: [(&str, &str); 6] = [
    ("bounds.hip", include_str!("bounds.hip")),
    ("unwritten.hip", include_str!("unwritten.hip")),
    ("shared_races.hip", include_str!("shared_races.hip")),
    ("global_races.hip", include_str!("global_races.hip")),
    ("streams.hip", include_str!("streams.hip")),
    ("barriers.hip", include_str!("barriers.hip")),
];

/// One kernel.
#[derive(Debug, Clone)]
pub struct Case {
    /// It ends in `_wrong` or `_right`.
    pub name: &'static str,
    /// Each place that a report must name, as `file:line`.
    pub places: Vec<String>,
}

/// Every case, in the order of [`FILES`].
pub fn all() -> impl Iterator<Item = Case> {
    let mut cases: Vec<Case> = Vec::new();
    for (file, text) in FILES {
        for (line, number) in text.lines().zip(1..) {
            if let Some((name, _)) = line
                .strip_prefix("CASE(")
                .and_then(|rest| rest.split_once(')'))
            {
                cases.push(Case {
                    name,
                    places: Vec::new(),
                });
            } else if let Some(case) = cases.last_mut().filter(|_| line.ends_with("// !")) {
                case.places.push(format!("{file}:{number}"));
            }
        }
    }
    (cases.into_iter())
        .filter(|case| case.name.ends_with("_wrong") || case.name.ends_with("_right"))
}
