//! Compares our text of an instruction with LLVM's.

/// LLVM's modifiers that say nothing of an instruction's result.
const CACHE_POLICIES: [&str; 9] = [
    "glc", "slc", "dlc", "th:", "scope:", "sc0", "sc1", "scc", "nt",
];

/// LLVM's names for scalar registers of CDNA that are like any other here.
const NAMED_REGISTERS: [(&str, &str); 6] = [
    ("flat_scratch_lo", "s102"),
    ("flat_scratch_hi", "s103"),
    ("flat_scratch", "s[102:103]"),
    ("xnack_mask_lo", "s104"),
    ("xnack_mask_hi", "s105"),
    ("xnack_mask", "s[104:105]"),
];

/// The mnemonics of a line of LLVM's output, as `Instruction` displays them.
pub fn mnemonics(text: &str) -> String {
    let parts = text.split("::");
    let names = parts.map(|part| mnemonic(part.split_whitespace().next().unwrap_or_default()));
    names.collect::<Vec<_>>().join(" :: ")
}

fn mnemonic(name: &str) -> &str {
    name.trim_end_matches("_dpp")
        .trim_end_matches("_sdwa")
        .trim_end_matches("_e32")
        .trim_end_matches("_e64")
}

/// Whether two lines have the same mnemonics, operands and modifiers.
///
/// The interpreter reads no operand of an instruction that only steers timing or caches.
pub fn agree(ours: &str, llvm: &str) -> bool {
    let (ours, llvm) = (in_dialect_of(llvm, ours), &*with_numbered_registers(llvm));
    // Where LLVM names halves, it may leave out the `op_sel` that says the same.
    let is_redundant = |word: &str| names_halves(llvm) && word.starts_with("op_sel:");
    let [mut ours, mut llvm] = [words(&ours), words(llvm)];
    if let [name] = ours[..]
        && is_hint(name)
    {
        return llvm.first() == Some(&name);
    }
    ours.retain(|word| !is_redundant(word));
    llvm.retain(|word| !is_redundant(word));
    ours.len() == llvm.len() && (ours.iter().zip(llvm)).all(|(ours, llvm)| same_word(ours, llvm))
}

/// Whether two lines name the same registers, whatever their constants and modifiers.
pub fn same_registers(ours: &str, llvm: &str) -> bool {
    fn registers(text: &str) -> impl Iterator<Item = &str> {
        let bare = words(text).into_iter().skip(1).map(|word| {
            let word = word.trim_start_matches("sext(").trim_start_matches("neg(");
            word.trim_matches(['-', '|', ')'])
        });
        bare.filter(|word| {
            word.starts_with(['v', 's', 't', 'a'])
                && !word.contains('_')
                && !word.starts_with("abid")
        })
    }
    is_hint(ours)
        || registers(&in_dialect_of(llvm, ours)).eq(registers(&with_numbered_registers(llvm)))
}

fn with_numbered_registers(llvm: &str) -> String {
    (NAMED_REGISTERS.iter()).fold(llvm.to_owned(), |text, (name, number)| {
        text.replace(name, number)
    })
}

fn names_halves(text: &str) -> bool {
    text.contains(".l") || text.contains(".h")
}

/// LLVM names the halves of registers for only some processors.
fn in_dialect_of(llvm: &str, ours: &str) -> String {
    if names_halves(llvm) {
        ours.to_owned()
    } else {
        ours.replace(".l", "").replace(".h", "")
    }
}

fn is_hint(name: &str) -> bool {
    let parts = [
        "nop",
        "wait",
        "clause",
        "delay",
        "prio",
        "version",
        "prefetch",
        "probe",
        "perflevel",
        "ttrace",
        "cdbg",
        "dcache",
        "gws_init",
    ];
    parts.iter().any(|part| name.contains(part))
}

/// The words of a line, less symbolic operands and cache policies.
fn words(text: &str) -> Vec<&str> {
    let is_buffer_atomic = text.starts_with("buffer_atomic");
    let mut is_symbolic = false;
    let words = text.split_whitespace().filter_map(|word| {
        let word = word.trim_end_matches(',');
        is_symbolic |= ["hwreg(", "sendmsg(", "gpr_idx(", "offset:swizzle("]
            .iter()
            .any(|start| word.starts_with(start));
        if is_symbolic {
            is_symbolic = !word.ends_with(')');
            return None;
        }
        if is_buffer_atomic && (word == "glc" || word == "sc0" || word.ends_with("RETURN")) {
            return Some("returns");
        }
        let is_policy = CACHE_POLICIES.iter().any(|start| word.starts_with(start));
        (!is_policy && word != "offset:0x0").then(|| mnemonic(word))
    });
    words.collect()
}

fn same_word(ours: &str, llvm: &str) -> bool {
    match (ours, llvm) {
        _ if ours == llvm => true,
        // LLVM prints this constant in the operand's precision.
        _ if ours.contains("0.15915494") => ours == llvm.replace("309189532", ""),
        ("0x0", "null") => true,
        // One may print as signed the 16 or 32 bits that the other prints as unsigned.
        _ => number(ours).zip(number(llvm)).is_some_and(|(ours, llvm)| {
            ours == llvm || ours.min(llvm) < 0 && [1 << 16, 1 << 32].contains(&ours.abs_diff(llvm))
        }),
    }
}

fn number(word: &str) -> Option<i64> {
    let word = word.trim_start_matches("lit(").trim_end_matches(')');
    match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(u64::cast_signed),
        None => word.parse().ok(),
    }
}
