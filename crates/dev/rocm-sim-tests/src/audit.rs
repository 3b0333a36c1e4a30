//! Checks that the decoder agrees with LLVM on the libraries' kernels, and that the interpreter
//! has every instruction in them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;

use hsaco::Hsaco;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol};
use rocm_sim_isa::{Arch, Code, Dispatch, Instruction};

use crate::module::Buffers;
use crate::{Buffer, Disassembler, syntax};

const DESCRIPTOR_WORDS: usize = 16;

/// The findings for one architecture.
#[derive(Debug)]
pub struct Audit {
    arch: Arch,
    llvm: Disassembler,
    encodings: HashSet<[u8; 12]>,
    descriptors: HashSet<[u32; DESCRIPTOR_WORDS]>,
    kernels: u64,
    /// The mnemonics that were found.
    pub names: BTreeSet<String>,
    /// How many instructions were read.
    pub instructions: u64,
    /// An example of each kind of problem.
    pub problems: BTreeMap<String, String>,
}

impl Audit {
    /// An audit of nothing so far.
    pub fn new(arch: Arch) -> Self {
        Self {
            arch,
            llvm: Disassembler::new(arch),
            encodings: HashSet::new(),
            descriptors: HashSet::new(),
            kernels: 0,
            names: BTreeSet::new(),
            instructions: 0,
            problems: BTreeMap::new(),
        }
    }

    /// Reads the first `limit` bytes of each piece of code for this architecture.
    pub fn read(&mut self, hsaco: &Hsaco, limit: usize) {
        let arch = self.arch;
        for object in hsaco
            .code_objects()
            .iter()
            .filter(|object| object.target().processor() == arch.name())
        {
            let elf = object::File::parse(object.as_bytes()).expect("a code object is an ELF file");
            let text = elf
                .section_by_name(".text")
                .and_then(|text| text.data().ok())
                .unwrap_or_default();
            let mut offset = 0;
            while offset < text.len().min(limit) {
                offset += self.check(&text[offset..]);
            }
            for symbol in elf.dynamic_symbols() {
                let name = symbol.name().unwrap_or_default();
                if name.ends_with(".kd") {
                    let range = |segment: object::Segment<'_, '_>| {
                        let bytes = segment.data_range(symbol.address(), symbol.size());
                        bytemuck::try_pod_read_unaligned(bytes.ok()??).ok()
                    };
                    let words = elf.segments().find_map(range);
                    self.check_descriptor(name, words.expect("a descriptor lies in the file"));
                }
            }
        }
    }

    /// Checks the instruction at the start of `code`, and returns its size.
    fn check(&mut self, code: &[u8]) -> usize {
        // Zeros pad the space between kernels.
        if code.starts_with(&[0; 4]) {
            return 4;
        }
        self.instructions += 1;
        let ours = Instruction::decode(self.arch, code);
        let size = ours.map_or(4, |ours| ours.size());
        let mut encoding = [0; 12];
        encoding[..size].copy_from_slice(&code[..size]);
        if self.encodings.insert(encoding) {
            let (text, llvm_size) = self.llvm.instruction(code).unwrap_or_default();
            let name = syntax::mnemonics(&text);
            let problem = match ours.map(|ours| (ours, format!("{ours:#}"))) {
                None => Some(("not decoded", String::new())),
                Some((ours, line)) if !ours.is_implemented() && name != "s_code_end" => {
                    Some(("not implemented", line))
                }
                Some((_, line)) if size != llvm_size || !syntax::agree(&line, &text) => {
                    Some(("decoded differently", line))
                }
                Some(_) => None,
            };
            if let Some((problem, line)) = problem {
                self.problems
                    .entry(format!("{name}: {problem}"))
                    .or_insert_with(|| format!("`{text}`, read as `{line}` {encoding:02x?}"));
            }
            self.names.extend(name.split(" :: ").map(str::to_owned));
        }
        size
    }

    /// Checks that a kernel with this descriptor can start, by running it on an empty grid.
    fn check_descriptor(&mut self, name: &str, mut words: [u32; DESCRIPTOR_WORDS]) {
        self.kernels += 1;
        // The size of the arguments and the entry point do not matter.
        words[2..6].fill(0);
        if !self.descriptors.insert(words) {
            return;
        }
        let image = Buffer::new(&words);
        let mut dispatch = Dispatch::default();
        (dispatch.kernel_object, dispatch.workgroup_size) = (image.address(), [1; 3]);
        if let Err(fault) = Code::new(self.arch, image.region()).run(&dispatch, &Buffers(vec![])) {
            let problem = self.problems.entry(fault.to_string());
            problem.or_insert_with(|| name.to_owned());
        }
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (encodings, names, problems) =
            (self.encodings.len(), self.names.len(), self.problems.len());
        write!(
            f,
            "{}: {} kernels, {} instructions, {encodings} encodings, {names} mnemonics, {problems} problems",
            self.arch, self.kernels, self.instructions
        )?;
        self.problems
            .iter()
            .try_for_each(|(problem, example)| write!(f, "\n  {problem}, as in {example}"))
    }
}
