//! Pinned, registered and unified memory.

use hip::{Advice, Error, Location, MemAttachFlags};

use crate::support::*;

#[test]
fn host_access_waits_for_the_work_that_conflicts_and_no_other() {
    alone(|| {
        let ([stream], _) = warm_streams();
        let data = random_words(1, 64);
        let (mut pinned, mut x) = (
            device(0).alloc_pinned::<u32>(64).unwrap(),
            stream.clone_htod(&data).unwrap(),
        );
        let late = || {
            let gate = Gate::on(&stream);
            std::thread::spawn(|| gate.open_late())
        };

        late();
        stream.memcpy_dtoh(&x, &mut pinned).unwrap();
        assert_eq!(*pinned.as_slice().unwrap(), data);

        stream.memset_zeros(&mut x).unwrap();
        let gate = Gate::on(&stream);
        stream.memcpy_htod(&pinned, &mut x).unwrap();
        assert_eq!(
            *pinned.as_slice().unwrap(),
            data,
            "reading beside a reader does not wait"
        );
        std::thread::spawn(|| gate.open_late());
        pinned.as_mut_slice().unwrap().fill(0);
        assert_eq!(stream.clone_dtoh(&x).unwrap(), data);
    });
}

#[test]
fn a_graph_cannot_touch_what_the_host_is_borrowing() {
    let stream = new_stream();
    let (mut pinned, mut x) = (
        device(0).alloc_pinned::<u32>(4).unwrap(),
        stream.clone_htod(&[5u32; 4]).unwrap(),
    );
    let writes = stream
        .capture(|| stream.memcpy_dtoh(&x, &mut pinned))
        .unwrap();
    let reads = stream
        .capture(|| stream.memcpy_htod(&pinned, &mut x))
        .unwrap();
    writes.launch().unwrap();

    let shared = pinned.as_slice().unwrap();
    assert_err!(writes.launch(), Error::HostBorrowed);
    reads.launch().unwrap();
    assert_eq!(*shared, [5; 4]);
    std::mem::forget(shared);
    assert_err!(writes.launch(), Error::HostBorrowed);

    let mut exclusive = pinned.as_mut_slice().unwrap();
    assert_err!(reads.launch(), Error::HostBorrowed);
    exclusive.fill(6);
    drop(exclusive);
    reads.launch().unwrap();
    writes.launch().unwrap();
    assert_eq!(*pinned.as_slice().unwrap(), [6; 4]);
}

#[test]
fn kernels_and_copies_use_every_kind_of_host_memory() {
    let (context, stream) = (device(0), new_stream());
    let (mixer, data) = (kernel(&context, "mix"), random_words(2, 5000));
    let registered = context.register_host(data.clone()).unwrap();
    let (mut pinned, mut unified) = (
        context.alloc_pinned::<u32>(5000).unwrap(),
        context.alloc_unified::<u32>(5000).unwrap(),
    );
    mix(&stream, &mixer, 1, &registered, &mut pinned).unwrap();
    mix(&stream, &mixer, 2, &pinned, &mut unified).unwrap();
    stream
        .memcpy_dtod(&registered.slice(10..20), &mut unified.slice_mut(100..))
        .unwrap();

    let (mut first, mut second) = (vec![0; 5000], vec![0; 5000]);
    mix_on_host(1, &data, &mut first);
    mix_on_host(2, &first, &mut second);
    second[100..110].copy_from_slice(&data[10..20]);
    assert!(*unified.as_slice().unwrap() == second);
    assert!(*registered.as_slice().unwrap() == data);
}

#[test]
fn hints_leave_unified_memory_as_it_is() {
    let (context, stream, data) = (device(0), new_stream(), random_words(3, 4096));
    let mut unified = context.alloc_unified::<u32>(4096).unwrap();
    unified.as_mut_slice().unwrap().copy_from_slice(&data);
    for advice in [
        Advice::ReadMostly,
        Advice::PreferredLocation(Location::Host),
        Advice::AccessedBy(Location::Device(&context)),
    ] {
        unified.advise(advice).unwrap();
        unified.clear_advice(advice).unwrap();
    }
    for (flags, location) in [
        (MemAttachFlags::Host, Location::Host),
        (MemAttachFlags::Single, Location::Device(&context)),
    ] {
        unified.attach(&stream, flags).unwrap();
        unified.prefetch(&stream, location).unwrap();
        assert_eq!(unified.attach_mode(), flags);
        assert!(*unified.as_slice().unwrap() == data);
    }
    assert!(stream.clone_dtoh(&unified).unwrap() == data);
}
