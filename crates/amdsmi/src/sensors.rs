use std::mem::offset_of;

use crate::error::is_offered;
use crate::layout::Layout;
use crate::record::Record;
use crate::session::{Session, ask};
use crate::sys::{
    self, amdsmi_clk_info_t, amdsmi_clk_type_t, amdsmi_engine_usage_t, amdsmi_power_cap_info_t,
    amdsmi_temperature_metric_t as Metric, amdsmi_temperature_type_t,
};
use crate::{Celsius, Gpu, Joules, Megahertz, Percent, Result, Watts, faults};

/// How busy each part of a GPU has lately been.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Activity {
    /// The units that run kernels and shaders.
    pub compute: Option<Percent>,
    /// The memory controllers.
    pub memory: Option<Percent>,
    /// The video encoders and decoders.
    pub media: Option<Percent>,
}

/// Where on a GPU a temperature is measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TemperatureSensor {
    /// The edge of the chip.
    Edge,
    /// The hottest place on the chip.
    #[doc(alias = "Junction")]
    Hotspot,
    /// The GPU's memory.
    Memory,
}

/// The part of a GPU that a clock drives.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ClockDomain {
    /// The units that run kernels and shaders.
    #[doc(alias = "Graphics", alias = "sclk")]
    Compute,
    /// The GPU's memory.
    #[doc(alias = "mclk")]
    Memory,
}

/// A clock's rate, and the range in which the driver moves it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Clock {
    /// The rate now. That of an idle GPU may be below `min`.
    pub current: Option<Megahertz>,
    /// The lowest rate at work.
    pub min: Option<Megahertz>,
    /// The highest rate.
    pub max: Option<Megahertz>,
}

fn percent(record: &Record, offset: usize) -> Option<Percent> {
    let share = u8::try_from(record.reading(offset)?).ok()?;
    (share <= 100).then_some(Percent(share))
}

impl Activity {
    fn read(record: &Record) -> Self {
        Self {
            compute: percent(record, offset_of!(amdsmi_engine_usage_t, gfx_activity)),
            memory: percent(record, offset_of!(amdsmi_engine_usage_t, umc_activity)),
            media: percent(record, offset_of!(amdsmi_engine_usage_t, mm_activity)),
        }
    }
}

impl Clock {
    fn read(record: &Record) -> Self {
        let rate = |offset| record.reading(offset).map(Megahertz);
        Self {
            current: rate(offset_of!(amdsmi_clk_info_t, clk)),
            min: rate(offset_of!(amdsmi_clk_info_t, min_clk)),
            // It stays 0 if the driver lists no rates.
            max: rate(offset_of!(amdsmi_clk_info_t, max_clk)).filter(|max| max.0 > 0),
        }
    }
}

/// Each GPU has one of the two fields. The other is marked as missing, or left at 0.
fn power(record: &Record, layout: Layout) -> Option<Watts> {
    let readings =
        [layout.current_power, layout.average_power].map(|offset| record.reading(offset));
    let watts = readings
        .into_iter()
        .flatten()
        .reduce(|current, average| match current {
            0 => average,
            _ => current,
        });
    watts.map(|watts| Watts(watts.into()))
}

/// A sensor of memory that is missing reads as the largest number of 16 bits.
fn temperature(record: &Record) -> Option<Celsius> {
    let degrees = i16::try_from(record.number::<i64>(0)).ok()?;
    Some(Celsius(degrees.into()))
}

impl Gpu {
    /// How busy it is, averaged over a short time that its firmware chooses.
    ///
    /// # Errors
    ///
    /// If the GPU is gone, or the library fails.
    #[doc(alias = "amdsmi_get_gpu_activity", alias = "utilization_rates")]
    pub fn activity(self) -> Result<Activity> {
        let mut session = Session::open()?;
        let record = ask!(session, self, Ones, amdsmi_get_gpu_activity()).offered()?;
        let mut activity = record.as_ref().map(Activity::read).unwrap_or_default();
        if activity.compute.is_none() {
            // The driver tells this one even where the library cannot read the firmware's table, as of APUs.
            let record = ask!(session, self, Ones, amdsmi_get_gpu_busy_percent()).offered()?;
            activity.compute = record.and_then(|record| percent(&record, 0));
        }
        Ok(activity)
    }

    /// The temperature at `sensor`.
    ///
    /// # Errors
    ///
    /// If the GPU is gone, or the library fails.
    #[doc(alias = "amdsmi_get_temp_metric")]
    pub fn temperature(self, sensor: TemperatureSensor) -> Result<Option<Celsius>> {
        self.temperature_metric(sensor, Metric::AMDSMI_TEMP_CURRENT)
    }

    /// The temperature at `sensor` from which the GPU slows down.
    ///
    /// # Errors
    ///
    /// If the GPU is gone, or the library fails.
    #[doc(alias = "temperature_threshold")]
    pub fn temperature_limit(self, sensor: TemperatureSensor) -> Result<Option<Celsius>> {
        self.temperature_metric(sensor, Metric::AMDSMI_TEMP_CRITICAL)
    }

    fn temperature_metric(
        self,
        sensor: TemperatureSensor,
        metric: Metric,
    ) -> Result<Option<Celsius>> {
        let sensor = match sensor {
            TemperatureSensor::Edge => amdsmi_temperature_type_t::AMDSMI_TEMPERATURE_TYPE_EDGE,
            TemperatureSensor::Hotspot => {
                amdsmi_temperature_type_t::AMDSMI_TEMPERATURE_TYPE_HOTSPOT
            }
            TemperatureSensor::Memory => amdsmi_temperature_type_t::AMDSMI_TEMPERATURE_TYPE_VRAM,
        };
        let mut session = Session::open()?;
        let record =
            ask!(session, self, Zeros, amdsmi_get_temp_metric(sensor, metric)).offered()?;
        Ok(record.as_ref().and_then(temperature))
    }

    /// The power that it draws: at this moment from the MI300 on, and else averaged over a short time.
    ///
    /// # Errors
    ///
    /// If the GPU is gone, or the library fails.
    #[doc(alias = "amdsmi_get_power_info", alias = "power_usage")]
    pub fn power(self) -> Result<Option<Watts>> {
        let mut session = Session::open()?;
        let reply = ask!(session, self, Ones, amdsmi_get_power_info());
        // The status is that of reading the limit, which comes last and which some GPUs lack.
        match power(&reply.record, session.layout()?) {
            None => reply.offered().map(|_| None),
            watts => Ok(watts),
        }
    }

    /// The power to which it is limited.
    ///
    /// # Errors
    ///
    /// If the GPU is gone, or the library fails.
    #[doc(alias = "amdsmi_get_power_cap_info", alias = "power_cap")]
    pub fn power_limit(self) -> Result<Option<Watts>> {
        const SUSTAINED: u32 = 0;
        let mut session = Session::open()?;
        let record = ask!(session, self, Zeros, amdsmi_get_power_cap_info(SUSTAINED)).offered()?;
        let offset = offset_of!(amdsmi_power_cap_info_t, power_cap);
        Ok(record.and_then(|record| faults::power_limit(record.number(offset))))
    }

    /// A counter of the energy that it has used. The difference of two readings is what the time between cost.
    ///
    /// # Errors
    ///
    /// If the GPU is gone, or the library fails.
    #[doc(alias = "amdsmi_get_energy_count", alias = "total_energy_consumption")]
    pub fn energy(self) -> Result<Option<Joules>> {
        let mut session = Session::open()?;
        let handle = session.handle(self)?;
        let (mut steps, mut microjoules_a_step, mut time) = (u64::MAX, 0.0, 0);
        // SAFETY: it writes one number through each pointer.
        let outcome = unsafe {
            sys::amdsmi_get_energy_count(handle.0, &mut steps, &mut microjoules_a_step, &mut time)
        };
        // Firmware that has no counter leaves it at one end of its range.
        let is_known =
            is_offered("amdsmi_get_energy_count", outcome)? && ![0, u64::MAX].contains(&steps);
        Ok(is_known.then(|| Joules(steps as f64 * f64::from(microjoules_a_step) / 1e6)))
    }

    /// The clock of `domain`.
    ///
    /// # Errors
    ///
    /// If the GPU is gone, or the library fails.
    #[doc(alias = "amdsmi_get_clock_info", alias = "clock_info")]
    pub fn clock(self, domain: ClockDomain) -> Result<Clock> {
        let domain = match domain {
            ClockDomain::Compute => amdsmi_clk_type_t::AMDSMI_CLK_TYPE_GFX,
            ClockDomain::Memory => amdsmi_clk_type_t::AMDSMI_CLK_TYPE_MEM,
        };
        let mut session = Session::open()?;
        let record = ask!(session, self, Ones, amdsmi_get_clock_info(domain)).offered()?;
        Ok(record.as_ref().map(Clock::read).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Version;
    use crate::record::Fill;

    const MISSING: u32 = 0xffff;

    fn starting_with(numbers: &[u32]) -> Record {
        Record::with(Fill::Ones, &[(0, bytemuck::cast_slice(numbers))])
    }

    #[test]
    fn a_mark_for_a_missing_reading_is_never_a_reading() {
        let activity = Activity::read(&starting_with(&[100, MISSING, 101]));
        assert_eq!(
            activity,
            Activity {
                compute: Some(Percent(100)),
                ..Activity::default()
            }
        );
        assert_eq!(Activity::read(&starting_with(&[])), Activity::default());

        let clock = Clock::read(&starting_with(&[MISSING, 500, 2100]));
        assert_eq!(
            clock,
            Clock {
                current: None,
                min: Some(Megahertz(500)),
                max: Some(Megahertz(2100))
            }
        );
        let clock = Clock::read(&starting_with(&[0, u32::MAX, 0]));
        assert_eq!(
            clock,
            Clock {
                current: Some(Megahertz(0)),
                ..Clock::default()
            }
        );

        let degrees =
            |value: i64| temperature(&Record::with(Fill::Ones, &[(0, &value.to_ne_bytes())]));
        assert_eq!(
            [-5, 87, 0xffff].map(degrees),
            [Some(Celsius(-5)), Some(Celsius(87)), None]
        );
    }

    #[test]
    fn power_comes_from_whichever_field_the_gpu_and_the_release_have() {
        let read = |major, numbers| {
            power(
                &starting_with(numbers),
                Layout::of(Version::new(major, 0, 0), false),
            )
        };
        assert_eq!(read(24, &[550, MISSING, 900]), Some(Watts(550.0)));
        assert_eq!(read(24, &[0, 31, 900]), Some(Watts(31.0)));
        assert_eq!(read(25, &[MISSING, 0, MISSING, 31]), Some(Watts(31.0)));
        assert_eq!(read(27, &[550, 0, 550, u32::MAX]), Some(Watts(550.0)));
        assert_eq!(read(27, &[0, 0, MISSING, MISSING]), None);
    }
}
