use crate::error::is_offered;
use crate::layout::ProcessLayout;
use crate::record::{Fill, Record};
use crate::session::Session;
use crate::{Bytes, Gpu, Result, Version, faults, sys};

/// The room that a list has to spare, for the processes that start before the next call.
const SPARE: u32 = 16;

/// A process that computes on a GPU.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Process {
    /// Its ID as the driver knows it, which inside a container is the host's.
    pub pid: u32,
    /// Its program's name or path. That of another user's process is hidden.
    pub name: Option<String>,
    /// What it holds of [`Gpu::memory`].
    pub memory: Bytes,
    /// What it holds of [`Gpu::host_memory`]. That is hidden where its name is.
    pub host_memory: Option<Bytes>,
}

impl Process {
    fn read(list: &Record, index: usize, layout: ProcessLayout, version: Version) -> Self {
        let start = index * layout.size;
        let number = |offset| list.number::<u64>(start + offset);
        let exact = number(layout.total_memory);
        let memory = |offset| faults::process_memory(number(offset), exact, version);
        let name = list.text(start, layout.pid);
        Self {
            pid: list.number(start + layout.pid),
            memory: memory(layout.device_memory),
            host_memory: name.is_some().then(|| memory(layout.host_memory)),
            name,
        }
    }
}

impl Gpu {
    /// The processes that compute on the GPU, by ID. It is `None` before ROCm 6.1.1.
    ///
    /// Before ROCm 10.0, the list may also hold processes that use only another GPU, with little or no memory.
    ///
    /// # Errors
    ///
    /// If the GPU is gone, or the library fails.
    #[doc(
        alias = "amdsmi_get_gpu_process_list",
        alias = "running_compute_processes"
    )]
    pub fn processes(self) -> Result<Option<Vec<Process>>> {
        let mut session = Session::open()?;
        let handle = session.handle(self)?;
        let Some(layout) = session.layout()?.process else {
            return Ok(None);
        };
        let list = read_list(|count, list| {
            // SAFETY: `read_list` passes a record with room for `count` structs of any release.
            unsafe { sys::amdsmi_get_gpu_process_list(handle.0, count, list.as_mut_ptr()) }
        })?;
        let version = session.version()?;
        Ok(list.map(|(list, count)| {
            let processes = (0..count).map(|index| Process::read(&list, index, layout, version));
            let mut processes = Vec::from_iter(processes);
            processes.sort_by_key(|process| process.pid);
            processes
        }))
    }
}

/// Calls `fill` with more room until the list fits, and gives the list and its length. `fill` gets the
/// number that fit, and replaces it with the number that there are.
fn read_list(
    mut fill: impl FnMut(&mut u32, &mut Record) -> crate::error::Outcome,
) -> Result<Option<(Record, usize)>> {
    let mut capacity = SPARE;
    loop {
        let (mut count, mut list) = (capacity, Record::new(Fill::Zeros, capacity as usize));
        let outcome = fill(&mut count, &mut list);
        if count <= capacity {
            let is_offered = is_offered("amdsmi_get_gpu_process_list", outcome)?;
            return Ok(is_offered.then_some((list, count as usize)));
        }
        capacity = count.saturating_add(SPARE);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::Layout;
    use crate::sys::amdsmi_status_t as Status;

    #[test]
    fn a_list_that_outgrows_its_room_is_read_again() {
        let mut lengths = [40, 90, 70].into_iter();
        let list = read_list(|count, _| {
            let (room, length) = (*count, lengths.next().unwrap());
            *count = length;
            Ok(match length <= room {
                true => Status::AMDSMI_STATUS_SUCCESS,
                false => Status::AMDSMI_STATUS_OUT_OF_RESOURCES,
            })
        });
        assert_eq!(list.unwrap().unwrap().1, 70);
        let failure = read_list(|_, _| Ok(Status::AMDSMI_STATUS_OUT_OF_RESOURCES));
        assert!(failure.is_err());
    }

    #[test]
    fn the_short_entries_of_rocm_6_3_are_read_at_their_own_stride() {
        let version = Version::new(24, 7, 1);
        let layout = Layout::of(version, false).process.unwrap();
        let list = Record::with(
            Fill::Zeros,
            &[
                (0, &[b'x'; 32]),
                (32, &[65]),
                (112 + 1, &[0x10]),
                (224 + 32, &[66]),
                (224 + 128 + 2, &[0x20]),
            ],
        );
        let [first, second] = [0, 1].map(|index| Process::read(&list, index, layout, version));
        assert_eq!(
            (first.pid, first.name, first.host_memory),
            (65, Some("x".repeat(32)), Some(Bytes(4096)))
        );
        assert_eq!(
            second,
            Process {
                pid: 66,
                name: None,
                memory: Bytes(2 << 20),
                host_memory: None
            }
        );
    }
}
