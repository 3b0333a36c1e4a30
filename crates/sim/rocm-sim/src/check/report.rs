//! Puts the checker's findings into words.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use rocm_sim_isa::check::{Finding, Intent, Party, Place, Usage};

use super::source::{Location, demangled};
use super::verdict;
use super::work::{self, Task};
use crate::memory;
use crate::sync::Mutex;

/// The heading and the instructions of each finding so far, which spare a look at the line tables.
static SEEN: Mutex<BTreeSet<(String, [u32; 2])>> = Mutex::new(BTreeSet::new());
/// The heading and the places in the source of each report so far.
static SHOWN: Mutex<BTreeSet<(String, [String; 2])>> = Mutex::new(BTreeSet::new());

/// Reports `finding`, unless the same mistake at the same place has been reported.
pub(super) fn show(finding: &Finding) {
    let actors = parties(finding).map(Actor::new);
    let heading = heading(finding, &actors);
    if !SEEN.lock().insert((
        heading.clone(),
        actors.each_ref().map(|actor| actor.party.pc),
    )) {
        return;
    }
    let locations = actors.each_ref().map(|actor| actor.locate(actor.party.pc));
    if is_compilers_doing(finding, &locations) {
        return;
    }
    let mut places = locations.each_ref().map(|location| {
        location
            .as_ref()
            .map(Location::to_string)
            .unwrap_or_default()
    });
    places.sort();
    if SHOWN.lock().insert((heading.clone(), places)) && verdict::count_mistake() {
        crate::report(format_args!(
            "{heading}\n  {}",
            details(finding, &actors).join("\n  ")
        ));
    }
}

fn parties(finding: &Finding) -> [Party; 2] {
    match *finding {
        Finding::Strayed { by: (by, _), .. }
        | Finding::OutsideLds { by: (by, _), .. }
        | Finding::Unwritten { by, .. } => [by; 2],
        Finding::Race { accesses, .. } => accesses.map(|(party, _)| party),
        Finding::Barrier {
            waiting, absent, ..
        } => [waiting, absent],
    }
}

/// A compiler may copy one barrier into two branches, and merge the store of a thread that returns early with
/// that of the others. Only line tables tell those from a barrier that was gone round.
fn is_compilers_doing(finding: &Finding, [waiting, absent]: &[Option<Location>; 2]) -> bool {
    match (finding, waiting, absent) {
        (
            Finding::Barrier {
                is_at_barrier: true,
                ..
            },
            Some(waiting),
            Some(absent),
        ) => waiting != absent && waiting.to_string() == absent.to_string(),
        (Finding::Barrier { .. }, _, Some(absent)) => !absent.is_exact(),
        _ => false,
    }
}

fn heading(finding: &Finding, [first, second]: &[Actor; 2]) -> String {
    let work = second.work();
    match finding {
        Finding::Strayed { .. } => format!("{work} leaves its buffer for another"),
        Finding::OutsideLds { .. } => format!("{work} goes outside its shared memory"),
        Finding::Unwritten { usage, .. } => {
            let target = match usage {
                Usage::Output(_) => "an output",
                Usage::Address => "an address",
                Usage::Branch => "a branch",
            };
            format!("in {work}, a value that was never written reaches {target}")
        }
        Finding::Race { .. } if first.party.work != second.party.work => {
            let mut works = [first.work(), work];
            works.sort();
            format!(
                "race between streams: nothing orders {}",
                works.join(" and ")
            )
        }
        Finding::Race {
            place: Place::Lds { .. },
            ..
        } => format!("race on shared memory in {work}"),
        Finding::Race { .. } => format!("race on global memory in {work}"),
        Finding::Barrier { .. } => format!("in {work}, only part of a workgroup reaches a barrier"),
    }
}

fn details(finding: &Finding, [first, second]: &[Actor; 2]) -> Vec<String> {
    match *finding {
        Finding::Strayed {
            by: (_, intent),
            address,
            pointer,
        } => vec![
            first.does(verb(intent)),
            format!("the address is {}", memory::place(address)),
            format!(
                "it derives from an argument that is {}",
                memory::place(pointer)
            ),
        ],
        Finding::OutsideLds {
            by: (_, intent),
            place,
        } => {
            vec![
                first.does(verb(intent)),
                format!("the address is {}", Where(place)),
            ]
        }
        Finding::Unwritten {
            usage,
            source: (pc, place),
            ..
        } => {
            let (action, output) = match usage {
                Usage::Output(address) => (
                    "stores it",
                    Some(format!("the output is {}", memory::place(address))),
                ),
                Usage::Address => ("accesses memory with it", None),
                Usage::Branch => ("branches on it", None),
            };
            let read = first
                .locate(pc)
                .map(|at| format!("the last such value was read {at}"));
            let kept = format!("it was {}", Where(place));
            [Some(first.does(action)), output, read, Some(kept)]
                .into_iter()
                .flatten()
                .collect()
        }
        Finding::Race {
            accesses: [(_, one), (_, other)],
            place,
        } => {
            let is_between_streams = first.party.work != second.party.work;
            let line = |actor: &Actor, intent| match actor.task.as_deref() {
                Some(Task::Kernel { .. }) if is_between_streams => {
                    format!("in {}, {}", actor.work(), actor.does(verb(intent)))
                }
                _ => actor.does(verb(intent)),
            };
            vec![
                line(first, one),
                line(second, other),
                format!("both access the byte {}", Where(place)),
            ]
        }
        Finding::Barrier { is_at_barrier, .. } => vec![
            first.does("waits"),
            second.does(if is_at_barrier {
                "does not, and waits"
            } else {
                "does not, and goes on"
            }),
        ],
    }
}

fn verb(intent: Intent) -> &'static str {
    match intent {
        _ if intent.updates() => "updates atomically",
        _ if intent.writes() => "writes",
        _ => "reads",
    }
}

/// A party, and what is remembered of its work.
struct Actor {
    party: Party,
    task: Option<Arc<Task>>,
}

impl Actor {
    fn new(party: Party) -> Self {
        Self {
            party,
            task: work::task(party.work),
        }
    }

    fn work(&self) -> String {
        match self.task.as_deref() {
            Some(Task::Kernel { name, .. }) => format!("kernel `{}`", demangled(name)),
            Some(Task::Copy) => "a copy".to_owned(),
            Some(Task::Fill) => "a fill".to_owned(),
            None => "much earlier work".to_owned(),
        }
    }

    fn locate(&self, pc: u32) -> Option<Location> {
        match self.task.as_deref()? {
            Task::Kernel { lines, .. } => Some(lines.locate(pc.into())),
            Task::Copy | Task::Fill => None,
        }
    }

    /// A sentence on who does `action`, and where in the source.
    fn does(&self, action: &str) -> String {
        let Some(Task::Kernel {
            lines,
            workgroups,
            threads,
            ..
        }) = self.task.as_deref()
        else {
            return format!("{} {action}", self.work());
        };
        let thread = coordinates(self.party.thread.into(), *threads);
        let workgroup = coordinates(self.party.workgroup, *workgroups);
        let location = lines.locate(self.party.pc.into());
        format!("thread {thread:?} of workgroup {workgroup:?} {action} {location}")
    }
}

fn coordinates(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [
        index % width,
        index / width % height,
        index / width / height,
    ]
}

struct Where(Place);

impl fmt::Display for Where {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Place::Global(address) => f.write_str(&memory::place(address)),
            Place::Lds { offset, len } => write!(
                f,
                "at offset {offset} of the workgroup's {len} bytes of shared memory"
            ),
            Place::Scratch(offset) => {
                write!(f, "at offset {offset} of the thread's private memory")
            }
            Place::Register => f.write_str("in a variable that has no value yet"),
        }
    }
}
