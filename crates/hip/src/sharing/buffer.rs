use std::mem::ManuallyDrop;
use std::sync::Arc;

use bytemuck::Pod;

use super::board::Board;
use super::description::{Description, buffer_of};
use super::handle::SharedHandle;
use super::segment::{self, Segment};
use super::signals::Signals;
use crate::device::Context;
use crate::extent::Extent;
use crate::memory::{Region, size_in_bytes};
use crate::order::{Reach, Resource, Role};
use crate::thread::is_forked;
use crate::{DeviceAddress, HipSlice, HipStream, Rejected, Result};

/// A buffer that several processes use. In each it works wherever a [`HipSlice`] does.
///
/// Work in different processes is ordered by taking turns. One [publishes](Self::publish) and tells the
/// next through a pipe or the like, which then [acquires](Self::acquire). Neither waits on the host. An export
/// publishes and an import acquires, so data that is only handed over needs neither call.
///
/// Any holder may drop it at any time. The exporter's memory is reused only after every importer has
/// let go and finished its work, or has ended.
///
/// ```
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// # let mut pipe = Vec::new();
/// # use std::io::Write;
/// let mut weights = stream.clone_htod(&[1.0f32, 2.0])?.export()?;
/// pipe.write_all(&weights.handle().to_bytes())?;
/// // Once the importer has published, and said so:
/// weights.acquire(&stream)?;
/// assert_eq!(stream.clone_dtoh(&weights)?, [1.0, 2.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "ipc")]
pub struct SharedBuffer<T> {
    // These are dropped in this order: the offer ends before importers are looked for.
    signals: Signals,
    _loan: Option<Loan>,
    memory: HipSlice<T>,
    _departure: Option<Departure>,
}

/// Has an import closed as soon as its work allows, since the exporter's memory waits for that.
struct Departure(Context);

impl Drop for Departure {
    fn drop(&mut self) {
        self.0.deferred().hurry(self.0);
    }
}

/// Keeps the exporter's memory from being reused while importers have it.
struct Loan {
    board: Arc<Board>,
    memory: Arc<Resource>,
}

impl Drop for Loan {
    fn drop(&mut self) {
        if is_forked() || matches!(self.board.has_importers(), Ok(false)) {
            return;
        }
        // Unless the thread starts and sees them leave, the memory leaks.
        let (board, memory) = (self.board.clone(), ManuallyDrop::new(self.memory.clone()));
        let outlast_importers = move || match board.wait_for_importers() {
            Ok(()) => drop(ManuallyDrop::into_inner(memory)),
            failed => memory.context.record_err(failed),
        };
        let thread = std::thread::Builder::new().name("hip-loan".into());
        if let Err(error) = thread.spawn(outlast_importers) {
            tracing::error!(%error, "an exported buffer leaks, for want of a thread to free it");
        }
    }
}

impl<T: Pod> HipSlice<T> {
    /// Lets other processes [import](HipStream::import_buffer) the buffer, after the work that has used it.
    ///
    /// HIP shares whole allocations, so an importer's faulty kernel can reach the buffers beside this one.
    /// [`alloc_shared`](HipStream::alloc_shared) gives a buffer that has none.
    ///
    /// # Errors
    ///
    /// [`SharingError::Unshareable`](crate::SharingError::Unshareable) unless the memory is from `hipMalloc`,
    /// as it is by default; or if the buffer's stream is being captured. The error holds the buffer.
    #[doc(alias = "hipIpcGetMemHandle")]
    pub fn export(self) -> Result<SharedBuffer<T>, Rejected<Self>> {
        match offer(self.region()) {
            Ok(signals) => {
                let (board, memory) = (signals.board.clone(), self.region().resource().clone());
                Ok(SharedBuffer {
                    signals,
                    _loan: Some(Loan { board, memory }),
                    memory: self,
                    _departure: None,
                })
            }
            Err(error) => Err(Rejected::new(error, self)),
        }
    }
}

/// Makes the board of `buffer`, and publishes the work that has used it.
fn offer<T>(buffer: Region<'_, T>) -> Result<Signals> {
    let (stream, context) = (&buffer.owner.stream, buffer.resource().context);
    stream.refuse_recording("exporting a buffer")?;
    let mut description = Description::new(context, &buffer_of::<T>())?;
    description.len = buffer.len as u64;
    if buffer.bytes() > 0 {
        let (ticket, offset) = segment::export(buffer)?;
        (description.segment, description.offset) = (ticket, offset as u64);
    }
    let signals = Signals::create(context, &description)?;
    signals.signal(stream, Some(buffer.use_as(Role::Write)))?;
    Ok(signals)
}

impl HipStream {
    /// An [exported](HipSlice::export) buffer of `len` zeroed elements, in an allocation of its own whatever
    /// the [mode](crate::AllocationMode).
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let mut frame = stream.alloc_shared::<[u8; 4]>(640 * 480)?;
    /// stream.fill(&mut frame, [255; 4])?;
    /// frame.publish(&stream)?;
    /// println!("{:?}", frame.handle());
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`alloc_zeros`](Self::alloc_zeros) and [`HipSlice::export`].
    pub fn alloc_shared<T: Pod>(&self, len: usize) -> Result<SharedBuffer<T>> {
        self.refuse_recording("exporting a buffer")?;
        let allocator = self.context().allocator();
        let whole = |bytes| allocator.allocate_whole(&self.timeline, bytes);
        let mut buffer = self.allocate_with(len, whole)?;
        self.memset_zeros(&mut buffer)?;
        Ok(buffer.export()?)
    }

    /// Another process's buffer, which must be on this stream's GPU. Work on it waits for all that has been
    /// published. If this process has imported and dropped it before, the call may wait for the device.
    ///
    /// ```no_run
    /// # use std::io::Read;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let mut bytes = [0; hip::SharedHandle::SIZE];
    /// std::io::stdin().read_exact(&mut bytes)?;
    /// // SAFETY: the exporter only reads the weights from now on, as we do.
    /// let weights = unsafe { stream.import_buffer::<f32>(hip::SharedHandle::from_bytes(&bytes)?) }?;
    /// println!("{:?}", stream.clone_dtoh(&weights)?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// A [`SharingError`](crate::SharingError) if the buffer is gone, is this process's own or has been
    /// imported already, or if it has other elements or is on another GPU; or if the stream is being captured.
    ///
    /// # Safety
    ///
    /// Where work of this process and of another would conflict on the buffer, one must be ordered after the
    /// other, as by [`publish`](SharedBuffer::publish) and [`acquire`](SharedBuffer::acquire). Other processes
    /// must touch the buffer's file in `/dev/shm` only through this crate.
    #[doc(alias = "hipIpcOpenMemHandle")]
    pub unsafe fn import_buffer<T: Pod>(&self, handle: SharedHandle) -> Result<SharedBuffer<T>> {
        self.refuse_recording("importing a buffer")?;
        let context = self.timeline.context;
        let check = |found: &Description| {
            found.check_kind(&buffer_of::<T>())?;
            found.check_device(context)
        };
        let signals = Signals::join(context, handle, check)?;
        let description = signals.board.description();
        let (len, offset) = (description.len as usize, description.offset as usize);
        let bytes = size_in_bytes::<T>(len)?;
        Extent::contiguous(offset.saturating_add(bytes))
            .check("the exported memory", description.segment.bytes as usize)?;
        // SAFETY: the exporter made the ticket, and keeps the segment while we have our seat.
        let open = || unsafe { Segment::open(context, &description.segment) };
        let segment = (bytes > 0).then(open).transpose()?;
        let start = |segment: &Arc<Segment>| segment.start.byte_add(offset);
        let address = segment.as_ref().map_or(DeviceAddress::NULL, start);
        // The seat is given up after the segment has been closed.
        let held = (segment, signals.board.clone());
        let resource = Resource::object(context, Reach::Owner, held, bytes);
        let memory = HipSlice::from_parts(self, resource, address, len);
        let mut buffer = SharedBuffer {
            signals,
            _loan: None,
            memory,
            _departure: Some(Departure(context)),
        };
        buffer.acquire(self)?;
        Ok(buffer)
    }
}

impl<T> SharedBuffer<T> {
    #[inline]
    fn region(&self) -> Region<'_, T> {
        self.memory.region()
    }

    /// What another process needs to [import](HipStream::import_buffer) the buffer. It is good until the
    /// exporter drops the buffer.
    pub fn handle(&self) -> SharedHandle {
        self.signals.board.handle()
    }

    /// Ends this process's turn: whoever [acquires](Self::acquire) from now on waits for all the work that
    /// has used the buffer here, on any stream. `stream` waits for that work, and then gives the signal.
    ///
    /// # Errors
    ///
    /// If the stream belongs to another device, or is being captured.
    pub fn publish(&self, stream: &HipStream) -> Result<()> {
        self.signals
            .signal(stream, Some(self.region().use_as(Role::Write)))
    }

    /// Begins this process's turn: later work on the buffer, on any stream, waits for all that has been
    /// [published](Self::publish) so far. `stream` does the waiting.
    ///
    /// If a publisher ends before its work is done, the stream waits until a call on the buffer has reported
    /// that. [`synchronize`](Self::synchronize) is the wait that notices.
    ///
    /// # Errors
    ///
    /// As [`publish`](Self::publish) and [`synchronize`](Self::synchronize).
    pub fn acquire(&mut self, stream: &HipStream) -> Result<()> {
        self.signals
            .wait(stream, Some(self.region().use_as(Role::Write)))
    }

    /// Blocks until all that has been published so far is done.
    ///
    /// # Errors
    ///
    /// [`SharingError::Abandoned`](crate::SharingError::Abandoned) once a process has ended with published work
    /// unfinished. The streams that waited for it then go on, in every process.
    pub fn synchronize(&self) -> Result<()> {
        self.signals.synchronize()
    }

    shared_methods!('_);
    exclusive_methods!();
}

buffer_traits!(mut SharedBuffer);
