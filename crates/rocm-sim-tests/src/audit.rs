//! Checks that the decoder agrees with LLVM on the libraries' kernels, and that the interpreter
//! has every instruction in them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;

use hsaco::Hsaco;
use object::{Object, ObjectSection};
use rocm_sim_isa::{Arch, Instruction};

use crate::Disassembler;

/// The mnemonics of a line of LLVM's output, as [`Instruction`] displays them.
pub fn mnemonics(text: &str) -> String {
    let mnemonic = |part: &str| {
        let name = part.split_whitespace().next().unwrap_or_default();
        name.trim_end_matches("_dpp")
            .trim_end_matches("_e32")
            .trim_end_matches("_e64")
            .to_owned()
    };
    text.split("::")
        .map(mnemonic)
        .collect::<Vec<_>>()
        .join(" :: ")
}

/// The findings for one architecture.
#[derive(Debug)]
pub struct Audit {
    arch: Arch,
    llvm: Disassembler,
    encodings: HashSet<[u8; 12]>,
    names: BTreeSet<String>,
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
            let name = mnemonics(&text);
            let problem = match ours {
                Some(ours) if (ours.to_string(), size) != (name.clone(), llvm_size) => {
                    Some(format!("decoded as {ours}"))
                }
                Some(ours) => (!ours.is_implemented() && name != "s_code_end")
                    .then(|| "not implemented".to_owned()),
                None => Some("not decoded".to_owned()),
            };
            if let Some(problem) = problem {
                self.problems
                    .entry(format!("{name}: {problem}"))
                    .or_insert(format!("{text} {encoding:02x?}"));
            }
            self.names.extend(name.split(" :: ").map(str::to_owned));
        }
        size
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (encodings, names, problems) =
            (self.encodings.len(), self.names.len(), self.problems.len());
        write!(
            f,
            "{}: {} instructions, {encodings} encodings, {names} mnemonics, {problems} problems",
            self.arch, self.instructions
        )?;
        self.problems
            .iter()
            .try_for_each(|(problem, example)| write!(f, "\n  {problem}, as in {example}"))
    }
}
