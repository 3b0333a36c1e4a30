//! AMD SMI gives bare integers, whose unit varies from field to field and from release to release.

use std::fmt;

/// Defines a quantity that is shown as its number and `$symbol`. Width and precision apply to the number.
macro_rules! unit {
    ($(#[$meta:meta])* $name:ident($number:ty), $symbol:literal) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
        pub struct $name(pub $number);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)?;
                f.write_str($symbol)
            }
        }
    };
}

unit! {
    /// A temperature in degrees Celsius.
    #[derive(Eq, Ord, Hash)]
    Celsius(i32), " °C"
}
unit! {
    /// An amount of energy.
    Joules(f64), " J"
}
unit! {
    /// A frequency.
    #[derive(Eq, Ord, Hash)]
    Megahertz(u32), " MHz"
}
unit! {
    /// A share of the time, from 0 to 100.
    #[derive(Eq, Ord, Hash)]
    Percent(u8), "%"
}
unit! {
    /// A power.
    Watts(f64), " W"
}

/// An amount of memory. It is shown in the largest binary unit that it fills.
///
/// ```
/// # use amdsmi::Bytes;
/// assert_eq!(Bytes(1023).to_string(), "1023 B");
/// assert_eq!(Bytes(3 << 29).to_string(), "1.5 GiB");
/// assert_eq!(format!("{:.3}", Bytes(u64::MAX)), "16777216.000 TiB");
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];
        let power = (self.0.max(1).ilog(1024) as usize).min(UNITS.len() - 1);
        let number = self.0 as f64 / (1u64 << (10 * power)) as f64;
        let width = f.width().unwrap_or(0);
        let precision = f.precision().unwrap_or(power.min(1));
        write!(f, "{number:width$.precision$} {}", UNITS[power])
    }
}
