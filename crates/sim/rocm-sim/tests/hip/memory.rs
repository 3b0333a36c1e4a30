//! Each sort of memory that HIP offers.

use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::ptr::null_mut;

use hip_sys::{hipError_t, hipMemRangeAttribute, hipMemoryAdvise};
use testkit::isolated;

use crate::support::*;

const MIB: usize = 1 << 20;

fn free_memory() -> usize {
    get!(hipMemGetInfo(&mut 0))
}

fn resident_bytes() -> usize {
    let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
    statm.split(' ').nth(1).unwrap().parse::<usize>().unwrap() * 4096
}

#[test]
fn copies_of_every_size_arrive() {
    // HIP copies these by kernel, through staging buffers, and by pinning the host's pages.
    for len in [1, 1000, 100_000, 40 * MIB] {
        let words = Vec::from_iter(random_words(1009).into_iter().cycle().take(len));
        let address = upload(&words);
        assert!(download(address, len) == words);
        hip!(hipFree(address));
    }
}

#[test]
fn a_rectangle_is_copied_and_its_padding_left_alone() {
    let (width, height, pitch) = (300, 200, 320);
    let words = random_words(width * height);
    let pinned = get!(hipHostMalloc(words.len() * 4, 0));
    write(pinned, &words);
    let address = upload(&vec![7; pitch * height]);
    hip!(hipMemcpy2DAsync(
        address,
        pitch * 4,
        pinned,
        width * 4,
        width * 4,
        height,
        ANY_DIRECTION,
        NULL_STREAM
    ));
    let rows = words.chunks(width).flat_map(|row| [row, &[7; 20]].concat());
    assert!(download(address, pitch * height) == Vec::from_iter(rows));
}

#[test]
fn rows_can_be_padded_although_there_are_no_images() {
    let mut pitch = 0;
    let address = get!(hipMallocPitch(&mut pitch, 300, 3));
    assert_eq!(pitch, 512);
    assert_kernels_reach(address, 3 * pitch / 4);

    let format = hip_sys::hipChannelFormatDesc {
        x: 32,
        ..Default::default()
    };
    let image = status!(hipMallocArray(&mut null_mut(), &format, 8, 8, 0));
    assert_ne!(image, hipError_t::hipSuccess);
}

#[test]
fn a_full_device_refuses_and_then_recovers() {
    isolated(&[("ROCM_SIM_MEMORY", "64M")], || {
        let (before, mut total) = (free_memory(), 0);
        let first = get!(hipMalloc(40 * MIB));
        hip!(hipMemGetInfo(&mut 0, &mut total));
        assert_eq!((before - free_memory(), total), (40 * MIB, 64 * MIB));
        assert_eq!(
            status!(hipMalloc(&mut null_mut(), 40 * MIB)),
            hipError_t::hipErrorOutOfMemory
        );
        hip!(hipFree(first));
        assert_eq!(free_memory(), before);
        assert_kernels_reach(get!(hipMalloc(40 * MIB)), 100);
    })
    .assert_success();
}

#[test]
fn memory_above_4_gib_works_and_costs_nothing_until_touched() {
    isolated(&[("ROCM_SIM_MEMORY", "1T")], || {
        let len = 600 << 30;
        let address: Address = get!(hipMalloc(len));
        assert_kernels_reach(address.wrapping_byte_add(len - 400), 100);
        assert!(resident_bytes() < 2 << 30);
    })
    .assert_success();
}

#[test]
fn a_copy_reaches_rows_that_lie_more_than_4_gib_apart() {
    isolated(&[], || {
        let (width, height, pitch) = (100, 6, 1 << 30);
        let words = random_words(width * height);
        let address: Address = get!(hipMalloc(height * pitch));
        let (from, row) = (upload(&words), width * 4);
        hip!(hipMemcpy2D(
            address,
            pitch,
            from,
            row,
            row,
            height,
            ANY_DIRECTION
        ));
        for (index, expected) in words.chunks(width).enumerate() {
            assert!(download(address.wrapping_byte_add(index * pitch), width) == expected);
        }
    })
    .assert_success();
}

#[test]
fn kernels_reach_pinned_and_registered_host_memory() {
    assert_kernels_reach(get!(hipHostMalloc(400, 0)), 100);

    let mut words = vec![0u32; 3000];
    let host: Address = words.as_mut_ptr().cast();
    hip!(hipHostRegister(host, 12_000, 0));
    assert_kernels_reach(get!(hipHostGetDevicePointer(host, 0)), 3000);
    hip!(hipHostUnregister(host));
}

#[testkit::needs(two_gpus)]
#[test]
fn managed_memory_serves_both_devices_and_remembers_advice() {
    let len = 3 * 4096;
    let address: Address = get!(hipMallocManaged(len, hip_sys::hipMemAttachGlobal));
    for device in [0, 1] {
        hip!(hipSetDevice(device));
        assert_kernels_reach(address, len / 4);
    }

    let read = |attribute, len| {
        let mut value = 0i32;
        hip!(hipMemRangeGetAttribute(
            (&raw mut value).cast(),
            4,
            attribute,
            address,
            len
        ));
        value
    };
    hip!(hipMemAdvise(
        address,
        4096,
        hipMemoryAdvise::hipMemAdviseSetReadMostly,
        0
    ));
    hip!(hipMemAdvise(
        address,
        len,
        hipMemoryAdvise::hipMemAdviseSetPreferredLocation,
        1
    ));
    hip!(hipMemPrefetchAsync(
        address,
        len,
        hip_sys::hipCpuDeviceId,
        NULL_STREAM
    ));
    hip!(hipStreamSynchronize(NULL_STREAM));
    let answers = [
        read(hipMemRangeAttribute::hipMemRangeAttributeReadMostly, 4096),
        read(hipMemRangeAttribute::hipMemRangeAttributeReadMostly, len),
        read(
            hipMemRangeAttribute::hipMemRangeAttributePreferredLocation,
            len,
        ),
        read(
            hipMemRangeAttribute::hipMemRangeAttributeLastPrefetchLocation,
            len,
        ),
    ];
    assert_eq!(answers, [1, 0, 1, hip_sys::hipCpuDeviceId]);
    hip!(hipFree(address));
}

#[test]
fn the_drivers_pool_allocates_in_stream_order() {
    for len in [100, 50_000] {
        let address = get!(hipMallocAsync(len * 4, NULL_STREAM));
        assert_kernels_reach(address, len);
        hip!(hipFreeAsync(address, NULL_STREAM));
    }
}

#[test]
fn physical_memory_appears_wherever_it_is_mapped() {
    let len = 4096;
    let location = hip_sys::hipMemLocation {
        type_: hip_sys::hipMemLocationType::hipMemLocationTypeDevice,
        id: 0,
    };
    let type_ = hip_sys::hipMemAllocationType::hipMemAllocationTypePinned;
    let properties = hip_sys::hipMemAllocationProp {
        type_,
        location,
        ..Default::default()
    };
    let flags = hip_sys::hipMemAccessFlags::hipMemAccessFlagsProtReadWrite;
    let physical = get!(hipMemCreate(len, &properties, 0));
    let reserved: Address = get!(hipMemAddressReserve(2 * len, 0, null_mut(), 0));
    let words = random_words(len / 4);

    let map = |address| {
        hip!(hipMemMap(address, len, 0, physical, 0));
        hip!(hipMemSetAccess(
            address,
            len,
            &hip_sys::hipMemAccessDesc { location, flags },
            1
        ));
    };
    map(reserved);
    write(reserved, &words);
    hip!(hipMemUnmap(reserved, len));
    let second = reserved.wrapping_byte_add(len);
    map(second);
    assert!(download(second, len / 4) == words);
    hip!(hipMemUnmap(second, len));
    hip!(hipMemRelease(physical));
    hip!(hipMemAddressFree(reserved, 2 * len));
}

#[test]
fn a_file_can_be_imported_as_external_memory() {
    let words = random_words(1024);
    let bytes = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let file = tempfile::tempfile().unwrap();
    file.write_all_at(&bytes(&words), 0).unwrap();

    let external = get!(hipImportExternalMemory(
        &hip_sys::hipExternalMemoryHandleDesc {
            type_: hip_sys::hipExternalMemoryHandleType::hipExternalMemoryHandleTypeOpaqueFd,
            handle: hip_sys::hipExternalMemoryHandleDesc_st_handle {
                fd: file.as_raw_fd()
            },
            size: 4096,
            ..Default::default()
        }
    ));
    let whole = hip_sys::hipExternalMemoryBufferDesc {
        size: 4096,
        ..Default::default()
    };
    let address = get!(hipExternalMemoryGetMappedBuffer(external, &whole));
    Kernels::load().increment(NULL_STREAM, address, 1024);
    hip!(hipStreamSynchronize(NULL_STREAM));

    let mut after = vec![0; 4096];
    file.read_exact_at(&mut after, 0).unwrap();
    assert!(after == bytes(&incremented(&words)));
}

#[test]
fn globals_are_loaded_and_relocated() {
    let kernels = Kernels::load();
    let table = get!(hipModuleGetGlobal(&mut 0, kernels.0, c"table".as_ptr()));
    assert_eq!(download(table, 4), [2, 3, 5, 7]);
    write(table, &[11, 13, 17, 19]);
    let out = upload(&[0]);
    kernels.launch(c"read_third", NULL_STREAM, 1, &[out as u64]);
    assert_eq!(download(out, 1), [17]);
    hip!(hipModuleUnload(kernels.0));
}

/// The heap of `malloc` in kernels finds a block's slab by rounding its address down.
#[test]
fn a_large_allocation_starts_at_a_large_page() {
    for len in [2 << 20, (2 << 20) + 1, 9 << 20] {
        let address: Address = get!(hipMalloc(len));
        assert_eq!(address.addr() % (2 << 20), 0);
        hip!(hipFree(address));
    }
}
