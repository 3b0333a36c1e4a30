//! Reserved addresses, and the pages of memory that are mapped at them.
//!
//! Each page is an allocation of the driver's, and every call of HIP's names exactly one. So any page can go
//! back singly, and we meet neither of the faults that HIP has with ranges of several mappings or of unequal ones.
//!
//! Each device keeps one table of all its mapped pages, and of the other devices that it has been opened to.
//! Every page in the table can be read and written by its own device and by each of those. The table's lock is
//! held across HIP's calls, which do not lock their own lists. It comes after every other lock.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ops::Range;
use std::sync::Mutex;
use std::time::Duration;

use super::context::Context;
use super::per_device;
use crate::fault::Fault;
use crate::result::virtual_memory as calls;
use crate::sys::{
    hipDeviceAttribute_t, hipMemAccessFlags, hipMemAllocationGranularity_flags,
    hipMemGenericAllocationHandle_t,
};
use crate::thread::{RawHandle, lock, relaxed};
use crate::{DeviceAddress, Error, HipContext, HipVersion, Result, result};

/// The size that a GPU's page tables translate with one entry.
const LARGE_PAGE: usize = 2 << 20;

/// On gfx12, work that starts within 2 ms of a mapping may read zeroes there and lose its writes. No
/// wait on the device helps (ROCm/rocm-systems#11693).
const MAPPING_DELAY: Duration = Duration::from_millis(3);

/// The runtime leaves a page in the host's address space when it unmaps it, which keeps the memory
/// allocated until the whole range is freed (ROCm/rocm-systems#4363).
const UNMAPPED_PAGES_LEAK: Fault = Fault::since(HipVersion::new(7, 0));

/// The end and the page size of every reservation, by its start.
static RANGES: Mutex<BTreeMap<DeviceAddress, (DeviceAddress, usize)>> = Mutex::new(BTreeMap::new());

per_device!(page_table: Mutex<PageTable>);

#[derive(Default)]
struct PageTable {
    pages: BTreeMap<DeviceAddress, Page>,
    /// The other devices that can use the pages.
    guests: Vec<c_int>,
}

#[derive(Clone, Copy)]
struct Page {
    memory: RawHandle<hipMemGenericAllocationHandle_t>,
    bytes: usize,
}

/// A range of addresses on one device, divided into pages that each have memory or not.
///
/// Dropping it unmaps every page, so it must be dropped as a resource's object is: once no work uses it,
/// and on a thread that may call HIP.
pub(crate) struct Reservation {
    context: Context,
    /// What HIP gave, which is a page more than we use, as it ignores the alignment that is asked for.
    reserved: DeviceAddress,
    start: DeviceAddress,
    page_size: usize,
    page_count: usize,
    is_shareable: bool,
}

impl Reservation {
    /// Reserves at least `bytes`, and at least one page, with nothing mapped.
    ///
    /// Fails with [`Error::NotSupported`] if the device has no virtual memory.
    pub(crate) fn new(context: Context, bytes: usize) -> Result<Self> {
        const CALL: &str = "hipMemAddressReserve";
        let page_size = Self::page_size_of(context)?;
        let page_count = bytes.div_ceil(page_size).max(1);
        let too_large = || Error::out_of_memory(CALL, Some(bytes));
        let padded = (page_count + 1).checked_mul(page_size);
        let padded = padded.filter(|&padded| isize::try_from(padded).is_ok());
        let padded = padded.ok_or_else(too_large)?;
        let mut others = (0..context.peers.len() as c_int).filter(|&other| other != context.device);
        let is_shareable = others.try_fold(true, |all, other| {
            result::device::can_access_peer(other, context.device).map(|can| all && can != 0)
        })?;
        let reserved = match relaxed(|| calls::reserve(padded, 0)) {
            Err(Error::OutOfMemory { .. }) => return Err(too_large()),
            reserved => DeviceAddress::from(reserved?),
        };
        let start = DeviceAddress::new(reserved.get().next_multiple_of(page_size));
        lock(&RANGES).insert(start, (start.byte_add(page_count * page_size), page_size));
        Ok(Self {
            context,
            reserved,
            start,
            page_size,
            page_count,
            is_shareable,
        })
    }

    /// The size of a page on the device: 2 MiB, unless its granularity does not divide that.
    ///
    /// Fails with [`Error::NotSupported`] if the device has no virtual memory.
    pub(crate) fn page_size_of(context: &HipContext) -> Result<usize> {
        const SUPPORTED: hipDeviceAttribute_t =
            hipDeviceAttribute_t::hipDeviceAttributeVirtualMemoryManagementSupported;
        const MINIMUM: hipMemAllocationGranularity_flags =
            hipMemAllocationGranularity_flags::hipMemAllocationGranularityMinimum;

        let granularity = match context.attribute(SUPPORTED)? {
            0 => 0,
            _ => calls::granularity(context.device, MINIMUM)?,
        };
        let call = "hipMemAddressReserve";
        (LARGE_PAGE.checked_next_multiple_of(granularity)).ok_or(Error::NotSupported { call })
    }

    /// Where page 0 starts, which is a multiple of the page size.
    pub(crate) fn address(&self) -> DeviceAddress {
        self.start
    }

    pub(crate) fn page_size(&self) -> usize {
        self.page_size
    }

    pub(crate) fn page_count(&self) -> usize {
        self.page_count
    }

    /// Whether other devices may use its pages, in copies or with peer access. HIP copies virtual memory
    /// with a kernel even where the devices cannot reach each other, so this needs all to reach ours.
    pub(crate) fn is_shareable(&self) -> bool {
        self.is_shareable
    }

    /// Gives uninitialised memory to those of `pages` that have none, and returns how many bytes that took.
    /// If it fails, as with [`Error::OutOfMemory`], all is as it was.
    ///
    /// HIP waits for the null stream and for blocking streams, but not for ours. On gfx12 a call takes 3 ms more,
    /// however many pages it maps. It may be made during a capture.
    pub(crate) fn map(&self, pages: Range<usize>) -> Result<usize> {
        self.context.bind_to_thread()?;
        let mut table = lock(self.context.page_table());
        let lacking = self.addresses(pages)?;
        let lacking = Vec::from_iter(lacking.filter(|at| !table.pages.contains_key(at)));
        if lacking.is_empty() {
            return Ok(0);
        }
        let bytes = lacking.len() * self.page_size;
        let mapped = relaxed(|| {
            // All the memory comes first, so that running out needs no unmapping, which may wait.
            let mut spare = self.create(lacking.len())?;
            let mapped = lacking.iter().try_for_each(|&address| {
                let page = spare.pop().expect("there is a page for each address");
                table.map(self.context, address, page)
            });
            if mapped.is_err() {
                spare
                    .into_iter()
                    .for_each(|page| page.release(self.context));
                for &address in &lacking {
                    // SAFETY: nobody has been told of these pages.
                    let unmapped = unsafe { table.unmap(address) };
                    self.context.record_err(unmapped);
                }
            }
            mapped
        });
        drop(table);
        match mapped {
            Err(Error::OutOfMemory { call, .. }) => Err(Error::out_of_memory(call, Some(bytes))),
            Err(error) => Err(error),
            Ok(()) => {
                await_mappings(self.context);
                Ok(bytes)
            }
        }
    }

    /// Gives the memory of `pages` back to the driver, and returns how many bytes they had.
    ///
    /// HIP's unmap does not wait for the device. It waits for the null stream, for blocking streams, and for
    /// whichever of ours share the null stream's hardware queue. So it neither makes running work safe, nor
    /// belongs in a call that returns at once. Other threads' calls of `map` wait for it.
    ///
    /// # Safety
    ///
    /// No work that is queued or running, on any device, may use the pages.
    pub(crate) unsafe fn unmap(&self, pages: Range<usize>) -> Result<usize> {
        self.context.bind_to_thread()?;
        let (first, end) = self.bounds(pages)?;
        let table = || lock(self.context.page_table());
        let mapped = Vec::from_iter(table().pages.range(first..end).map(|(&at, _)| at));
        // Locked for each page, as each may wait and others may want to map meanwhile.
        // SAFETY: the caller vouches that they are unused.
        let unmap = |&address| unsafe { table().unmap(address) };
        relaxed(|| mapped.iter().try_for_each(unmap))?;
        Ok(mapped.len() * self.page_size)
    }

    fn bounds(&self, pages: Range<usize>) -> Result<(DeviceAddress, DeviceAddress)> {
        let count = self.page_count;
        if pages.start > pages.end || pages.end > count {
            let message =
                format!("the pages {pages:?} are not among the {count} that are reserved");
            return Err(Error::invalid(message));
        }
        let address = |page| self.start.byte_add(page * self.page_size);
        Ok((address(pages.start), address(pages.end)))
    }

    fn addresses(&self, pages: Range<usize>) -> Result<impl Iterator<Item = DeviceAddress>> {
        let (first, end) = self.bounds(pages)?;
        let addresses = (first.get()..end.get()).step_by(self.page_size);
        Ok(addresses.map(DeviceAddress::new))
    }

    /// Allocates `count` pages, or none.
    fn create(&self, count: usize) -> Result<Vec<Page>> {
        let (mut pages, bytes) = (Vec::new(), self.page_size);
        while pages.len() < count {
            match calls::create(bytes, self.context.device).map(RawHandle) {
                Ok(memory) => pages.push(Page { memory, bytes }),
                Err(error) => {
                    pages
                        .into_iter()
                        .for_each(|page| page.release(self.context));
                    return Err(error);
                }
            }
        }
        Ok(pages)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        lock(&RANGES).remove(&self.start);
        let padded = (self.page_count + 1) * self.page_size;
        // SAFETY: it is dropped only once no work uses it, and the addresses are freed only with no page left.
        let freed = unsafe {
            (self.unmap(0..self.page_count))
                .and_then(|_| relaxed(|| calls::free(self.reserved.raw(), padded)))
        };
        self.context.record_err(freed);
    }
}

impl Page {
    /// Frees a page that is not mapped.
    fn release(self, context: &HipContext) {
        // SAFETY: the handle is ours, and no copy of it is used again.
        context.record_err(unsafe { calls::release(self.memory.0) });
    }

    fn open_to(self, address: DeviceAddress, device: c_int) -> Result<()> {
        let flags = hipMemAccessFlags::hipMemAccessFlagsProtReadWrite;
        // SAFETY: the address is reserved, and HIP refuses it if it is not mapped.
        unsafe { calls::set_access(address.raw(), self.bytes, device, flags) }
    }
}

impl PageTable {
    /// Maps `page` at a free, reserved `address`. After a failure, the page is either in the table or released.
    fn map(&mut self, context: &HipContext, address: DeviceAddress, page: Page) -> Result<()> {
        // HIP hides the driver's refusal to map, and would then crash in unmapping. Asking for the access tells.
        // SAFETY: the address is reserved and free, and the memory is ours.
        let mapped = unsafe {
            calls::map(address.raw(), page.bytes, page.memory.0)
                .and_then(|()| calls::access(address.raw(), context.device))
        };
        if let Err(error) = mapped {
            page.release(context);
            return Err(error);
        }
        self.pages.insert(address, page);
        let mut devices = [context.device].into_iter().chain(self.guests.clone());
        devices.try_for_each(|device| page.open_to(address, device))
    }

    /// Unmaps and frees the page at `address`, if there is one. No work may be using it.
    unsafe fn unmap(&mut self, address: DeviceAddress) -> Result<()> {
        let Some(&page) = self.pages.get(&address) else {
            return Ok(());
        };
        // SAFETY: exactly this range is mapped, and the caller vouches that it is unused.
        unsafe { calls::unmap(address.raw(), page.bytes) }?;
        self.pages.remove(&address);
        if UNMAPPED_PAGES_LEAK.is_present() {
            // SAFETY: the addresses are reserved for us, and nothing uses them.
            unsafe { clear_host_mapping(address, page.bytes) };
        }
        // SAFETY: the handle is ours, and has left the table.
        unsafe { calls::release(page.memory.0) }
    }
}

/// Makes the host's side of a range what it was when it was reserved. Nothing may be using it.
#[cfg(target_os = "linux")]
unsafe fn clear_host_mapping(address: DeviceAddress, bytes: usize) {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED;
    // SAFETY: the caller owns the range. If this fails, the memory is only freed later.
    unsafe { libc::mmap(address.raw(), bytes, libc::PROT_NONE, flags, -1, 0) };
}

#[cfg(not(target_os = "linux"))]
unsafe fn clear_host_mapping(_: DeviceAddress, _: usize) {}

/// Waits until the work of `device` can rely on the mappings that were just made.
fn await_mappings(device: &HipContext) {
    if device.target().processor().starts_with("gfx12") {
        std::thread::sleep(MAPPING_DELAY);
    }
}

impl HipContext {
    /// Lets `guest` use this device's virtual memory, now and from now on, if it can reach this device at all.
    /// HIP does that neither for peer access nor for a copy, whose kernel would fault.
    pub(crate) fn open_pages_to(&self, guest: &Self) -> Result<()> {
        if self == guest {
            return Ok(());
        }
        let mut table = lock(self.page_table());
        if table.guests.contains(&guest.device)
            || result::device::can_access_peer(guest.device, self.device)? == 0
        {
            return Ok(());
        }
        if !table.pages.is_empty() {
            let mut pages = table.pages.iter();
            relaxed(|| pages.try_for_each(|(&at, page)| page.open_to(at, guest.device)))?;
            await_mappings(guest);
        }
        table.guests.push(guest.device);
        Ok(())
    }
}

/// How many bytes there are from `address` to the end of its page. `None` if it is in no reservation.
pub(crate) fn rest_of_page(address: DeviceAddress) -> Option<usize> {
    let (_, &(end, page_size)) = lock(&RANGES).range(..=address).next_back()?;
    (address < end).then(|| page_size - address.get() % page_size)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reserve(pages: usize) -> Reservation {
        let context = HipContext::new(0).unwrap().shared();
        Reservation::new(context, pages * LARGE_PAGE).unwrap()
    }

    /// Fills page `index` with `value`, and reads its last byte back.
    fn round_trip(range: &Reservation, index: usize, value: u8) -> u8 {
        let (page, mut last) = (range.address().byte_add(index * LARGE_PAGE), 0u8);
        let (tail, stream) = (page.byte_add(LARGE_PAGE - 1).raw(), std::ptr::null_mut());
        // SAFETY: the page is mapped, and `last` outlives the wait.
        unsafe {
            result::memory::set_8_async(tail, value, 1, stream).unwrap();
            result::memory::copy_async((&raw mut last).cast(), tail, 1, stream).unwrap();
            result::stream::synchronize(stream).unwrap();
        }
        last
    }

    #[test]
    fn any_page_is_mapped_and_unmapped_singly() {
        let range = reserve(6);
        assert_eq!((range.page_size(), range.page_count()), (LARGE_PAGE, 6));
        assert!(range.address().get().is_multiple_of(LARGE_PAGE));
        assert_eq!(range.map(1..5).unwrap(), 4 * LARGE_PAGE);
        assert_eq!(round_trip(&range, 2, 7), 7);
        // SAFETY: the work has finished.
        unsafe {
            assert_eq!(range.unmap(2..3).unwrap(), LARGE_PAGE);
            assert_eq!(range.unmap(2..3).unwrap(), 0);
        }
        assert_eq!(range.map(0..6).unwrap(), 3 * LARGE_PAGE);
        assert_eq!([0, 2, 5].map(|page| round_trip(&range, page, 9)), [9; 3]);
        assert!(matches!(range.map(5..7), Err(Error::InvalidInput(_))));

        let inside = range.address().byte_add(LARGE_PAGE + 5);
        assert_eq!(rest_of_page(inside), Some(LARGE_PAGE - 5));
        let context = range.context;
        drop(range);
        context.check_err().unwrap();
    }

    #[test]
    fn too_many_addresses_are_out_of_memory() {
        let context = HipContext::new(0).unwrap().shared();
        for bytes in [1 << 60, usize::MAX] {
            let refused = Reservation::new(context, bytes);
            assert!(matches!(refused, Err(Error::OutOfMemory { .. })));
        }
    }
}
