//! The simulator's settings, from environment variables.

use std::ops::RangeInclusive;

use rocm_sim_isa::Arch;

use crate::check::Settings;
use crate::processor::Processor;

/// One bit of a `u64` stands for each GPU.
const MAX_DEVICES: u8 = 64;
/// The oldest with which RCCL starts on gfx942.
const FIRMWARE: u64 = 177;
/// HIP counts RDNA's compute units in pairs, so one alone would be none.
const COMPUTE_UNITS: RangeInclusive<u32> = 2..=1024;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Config {
    pub(crate) arch: Arch,
    pub(crate) devices: u8,
    pub(crate) compute_units: u32,
    /// Bytes of memory on each device.
    pub(crate) memory: u64,
    /// The version that each part of the firmware reports.
    pub(crate) firmware: u64,
    /// Set to delay queues at random.
    pub(crate) delay_seed: Option<u64>,
    /// Set to shuffle workgroups and waves.
    pub(crate) order_seed: Option<u64>,
    pub(crate) check: Option<Settings>,
}

#[derive(Debug, thiserror::Error)]
#[error("{name} is `{value}`, but must be {expected}")]
pub(crate) struct ConfigError {
    name: &'static str,
    value: String,
    expected: String,
}

impl Config {
    pub(crate) fn from_env() -> Result<Self, ConfigError> {
        Self::parse(&|name| Some(std::env::var_os(name)?.to_string_lossy().into_owned()))
    }

    fn parse(env: Lookup<'_>) -> Result<Self, ConfigError> {
        let names = Vec::from_iter(Arch::ALL.iter().map(|arch| arch.name())).join(" or ");
        let count = format!("a number up to {MAX_DEVICES}");
        let parse_count = |text: &str| text.parse().ok().filter(|&n| n <= MAX_DEVICES);
        let size = "a size such as 512M or 16G";
        let arch = read(env, "ROCM_SIM_ARCH", &names, Arch::from_name)?.unwrap_or(Arch::Gfx1201);
        let units = format!(
            "a number from {} to {}",
            COMPUTE_UNITS.start(),
            COMPUTE_UNITS.end()
        );
        let parse_units = |text: &str| text.parse().ok().filter(|n| COMPUTE_UNITS.contains(n));
        Ok(Self {
            arch,
            compute_units: read(env, "ROCM_SIM_COMPUTE_UNITS", &units, parse_units)?
                .unwrap_or(Processor::of(arch).compute_units),
            devices: read(env, "ROCM_SIM_DEVICES", &count, parse_count)?.unwrap_or(1),
            memory: read(env, "ROCM_SIM_MEMORY", size, parse_size)?.unwrap_or(16 << 30),
            firmware: read(env, "ROCM_SIM_FIRMWARE", "a number", |s| s.parse().ok())?
                .unwrap_or(FIRMWARE),
            delay_seed: read(env, "ROCM_SIM_DELAY_SEED", "a number", |s| s.parse().ok())?,
            order_seed: read(env, "ROCM_SIM_ORDER_SEED", "a number", |s| s.parse().ok())?,
            check: read(env, "ROCM_SIM_CHECK", Settings::EXPECTED, Settings::parse)?.flatten(),
        })
    }
}

type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

fn read<T>(
    env: Lookup<'_>,
    name: &'static str,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, ConfigError> {
    let value = env(name).filter(|value| !value.is_empty());
    let parsed = value.map(|value| {
        parse(&value).ok_or_else(|| ConfigError {
            name,
            value,
            expected: expected.to_owned(),
        })
    });
    parsed.transpose()
}

fn parse_size(text: &str) -> Option<u64> {
    let units = [('K', 10), ('M', 20), ('G', 30), ('T', 40)].into_iter();
    let mut splits = units.filter_map(|(unit, shift)| Some((text.strip_suffix(unit)?, shift)));
    let (digits, shift) = splits.next().unwrap_or((text, 0));
    let size = digits.parse::<u64>().ok()?.checked_mul(1 << shift)?;
    (size > 0).then_some(size)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, value: &str) -> Result<Config, ConfigError> {
        Config::parse(&|asked| (asked == name).then(|| value.to_owned()))
    }

    #[test]
    fn sizes_take_binary_units() {
        for (text, bytes) in [("4096", 4096), ("64M", 64 << 20), ("2T", 2 << 40)] {
            assert_eq!(with("ROCM_SIM_MEMORY", text).unwrap().memory, bytes);
        }
    }

    #[test]
    fn a_bad_value_is_named_with_its_variable() {
        for (name, value) in [
            ("ROCM_SIM_ARCH", "gfx803"),
            ("ROCM_SIM_COMPUTE_UNITS", "0"),
            ("ROCM_SIM_DEVICES", "65"),
            ("ROCM_SIM_MEMORY", "99999999999T"),
            ("ROCM_SIM_MEMORY", "0"),
            ("ROCM_SIM_DELAY_SEED", "yes"),
            ("ROCM_SIM_ORDER_SEED", "-1"),
            ("ROCM_SIM_CHECK", "race"),
            ("ROCM_SIM_CHECK", "none,races"),
        ] {
            let message = with(name, value).unwrap_err().to_string();
            assert!(message.starts_with(&format!("{name} is `{value}`")));
        }
    }
}
