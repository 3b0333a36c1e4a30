use std::process;

use amdsmi::{Activity, Bytes, Clock, ClockDomain, Gpu, TemperatureSensor};
use hip::HipContext;
use testkit::isolated;

const MIB: u64 = 1 << 20;
const SENSORS: [TemperatureSensor; 3] = [
    TemperatureSensor::Edge,
    TemperatureSensor::Hotspot,
    TemperatureSensor::Memory,
];
const DOMAINS: [ClockDomain; 2] = [ClockDomain::Compute, ClockDomain::Memory];

fn gpu(ordinal: usize) -> Gpu {
    Gpu::of(&HipContext::new(ordinal).unwrap()).unwrap()
}

#[test]
fn each_of_hips_devices_is_a_gpu_of_its_own() {
    let (all, mut seen) = (Gpu::all().unwrap(), Vec::new());
    assert!(all.is_sorted_by_key(|gpu| gpu.pci_address()));
    for gpu in (0..HipContext::device_count().unwrap()).map(gpu) {
        assert!(
            all.contains(&gpu) && !seen.contains(&gpu),
            "{gpu:?} in {all:?}"
        );
        assert!(gpu.name().unwrap().is_some() && gpu.driver_version().unwrap().is_some());
        seen.push(gpu);
    }
    assert!(!seen.is_empty());
}

/// On hardware, a field that is read at a wrong offset or in a wrong unit breaks one of these bounds.
#[test]
fn whatever_is_read_is_plausible() {
    let gpu = gpu(0);
    let memory = gpu.memory().unwrap().unwrap();
    assert!(
        (64 * MIB..1 << 40).contains(&memory.total.0) && memory.used <= memory.total,
        "{memory:?}"
    );
    for sensor in SENSORS {
        for degrees in [gpu.temperature(sensor), gpu.temperature_limit(sensor)] {
            assert!(
                degrees
                    .unwrap()
                    .is_none_or(|degrees| (1..130).contains(&degrees.0)),
                "{sensor:?}"
            );
        }
    }
    for watts in [gpu.power(), gpu.power_limit()].map(Result::unwrap) {
        assert!(
            watts.is_none_or(|watts| (0.0..3000.0).contains(&watts.0)),
            "{watts:?}"
        );
    }
    for clock in DOMAINS.map(|domain| gpu.clock(domain).unwrap()) {
        assert!(
            clock.max.is_none_or(|max| (100..6000).contains(&max.0)),
            "{clock:?}"
        );
    }
    let [before, after] = [(); 2].map(|()| gpu.energy().unwrap());
    assert!(before <= after);
}

#[testkit::needs(simulator)]
#[test]
fn what_the_device_lacks_is_none() {
    let gpu = gpu(0);
    assert_eq!(
        gpu.name().unwrap().unwrap(),
        HipContext::new(0).unwrap().properties().name()
    );
    assert_eq!(gpu.activity().unwrap(), Activity::default());
    for sensor in SENSORS {
        assert_eq!(gpu.temperature(sensor).unwrap(), None);
        assert_eq!(gpu.temperature_limit(sensor).unwrap(), None);
    }
    assert_eq!(
        DOMAINS.map(|domain| gpu.clock(domain).unwrap()),
        [Clock::default(); 2]
    );
    assert_eq!(
        (gpu.power().unwrap(), gpu.power_limit().unwrap()),
        (None, None)
    );
    assert_eq!(gpu.energy().unwrap(), None);
    assert_eq!(
        (gpu.ecc_counts().unwrap(), gpu.host_memory().unwrap()),
        (None, None)
    );
}

#[testkit::needs(set_memory)]
#[test]
fn an_allocation_shows_on_its_own_gpu_whatever_hip_calls_that() {
    let variables = [
        ("ROCM_SIM_DEVICES", "3"),
        ("HIP_VISIBLE_DEVICES", "2"),
        ("ROCM_SIM_MEMORY", "6G"),
    ];
    isolated(&variables, || {
        let all = Gpu::all().unwrap();
        let context = HipContext::new(0).unwrap();
        let gpu = Gpu::of(&context).unwrap();
        assert_eq!((all.len(), gpu), (3, all[2]));
        let before = gpu.memory().unwrap().unwrap();
        assert_eq!(before.total, Bytes(6 << 30));

        // More than 32 bits can count.
        let (mut buffer, size) = (std::ptr::null_mut(), 5000 * MIB);
        context.bind_to_thread().unwrap();
        // SAFETY: it writes one pointer.
        let status = unsafe { hip::sys::hipMalloc(&mut buffer, size as usize) };
        hip::result::check("hipMalloc", status).unwrap();
        let memory = gpu.memory().unwrap().unwrap();
        assert_eq!(
            (memory.used.0, memory.free().0),
            (before.used.0 + size, before.free().0 - size)
        );
        let [process] = &gpu.processes().unwrap().unwrap()[..] else {
            panic!("not one process");
        };
        assert_eq!(
            (process.pid, process.memory.0),
            (process::id(), memory.used.0.next_multiple_of(4096))
        );
        assert_eq!(
            process.name.as_deref(),
            testkit::current_exe().file_name().unwrap().to_str()
        );
        for other in &all[..2] {
            assert_eq!(other.memory().unwrap().unwrap().used, Bytes(0));
            assert_eq!(other.processes().unwrap(), Some(Vec::new()));
        }

        // SAFETY: it is the allocation from above, which nothing uses.
        hip::result::check("hipFree", unsafe { hip::sys::hipFree(buffer) }).unwrap();
        assert_eq!(gpu.memory().unwrap(), Some(before));
    })
    .assert_success();
}

#[testkit::needs(simulator)]
#[test]
fn the_list_has_every_gpu_from_none_to_many() {
    let count = || println!("{}", Gpu::all().unwrap().len());
    for devices in ["0", "64"] {
        let outcome = isolated(&[("ROCM_SIM_DEVICES", devices)], count);
        assert_eq!(outcome.assert_success().stdout.trim(), devices);
    }
}
