//! Reads what `cargo test` prints, and sums it up.

use std::collections::BTreeMap;
use std::fmt;

/// A module with more tests than this under one heading is given as a count.
const MOST_NAMES: usize = 2;

#[derive(Debug, Default)]
pub(super) struct Tally {
    passed: usize,
    failed: usize,
    pub(super) not_run: usize,
    /// The test program whose lines are being read.
    program: String,
    /// Whether the harness is listing the tests that failed.
    in_failures: bool,
    failures: Vec<String>,
    /// Cargo's options for each program that failed. One that crashed has no other record.
    failed_programs: Vec<String>,
    /// The tests that were not run, by reason and then by program and module.
    reasons: BTreeMap<String, BTreeMap<String, Vec<String>>>,
}

impl Tally {
    pub(super) fn read(&mut self, line: &str) {
        let after = |start| line.trim_start().strip_prefix(start);
        if let Some(name) = line.strip_prefix("    ").filter(|_| self.in_failures) {
            return self.failures.push(format!("{} {name}", self.program));
        }
        self.in_failures = line == "failures:";

        if let Some(running) = after("Running ").filter(|rest| rest.ends_with(')')) {
            // The line ends in the program's file, as in `(target/debug/deps/hip-0123abcd)`.
            let file = running.rsplit('/').next().unwrap_or(running);
            self.program = file.rsplit_once('-').map_or(file, |(name, _)| name).into();
        } else if let Some(name) = after("Doc-tests ") {
            self.program = name.into();
        } else if let Some(counts) = line.strip_prefix("test result: ") {
            let words = Vec::from_iter(counts.split([' ', ';']));
            let count = |of| {
                let pair = words.windows(2).find(|pair| pair[1] == of);
                pair.and_then(|pair| pair[0].parse().ok()).unwrap_or(0)
            };
            self.passed += count("passed");
            self.failed += count("failed");
            self.not_run += count("ignored");
        } else if let Some((_, options)) =
            after("error: ").and_then(|e| e.split_once("rerun pass "))
        {
            self.failed_programs.push(options.trim_matches('`').into());
        } else if let Some((test, reason)) =
            after("test ").and_then(|t| t.split_once(" ... ignored"))
        {
            let reason = reason.strip_prefix(", ").unwrap_or("no reason is given");
            let name_at = test.rfind("::").map_or(0, |at| at + "::".len());
            let (module, name) = test.split_at(name_at);
            let modules = self.reasons.entry(reason.into()).or_default();
            let names = modules.entry(format!("{} {module}", self.program));
            names.or_default().push(name.into());
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (passed, failed, not_run) = (self.passed, self.failed, self.not_run);
        writeln!(
            f,
            "Tests:   {passed} passed, {failed} failed, {not_run} not run"
        )?;
        for (heading, lines) in [
            ("Failed:", &self.failures),
            ("Programs that failed or crashed:", &self.failed_programs),
        ] {
            if !lines.is_empty() {
                writeln!(f, "{heading}\n  {}", lines.join("\n  "))?;
            }
        }
        for (reason, modules) in &self.reasons {
            let count: usize = modules.values().map(Vec::len).sum();
            writeln!(f, "Not run ({count}): {reason}")?;
            for (module, names) in modules {
                if names.len() > MOST_NAMES {
                    writeln!(f, "  {module}* ({} tests)", names.len())?;
                } else {
                    names
                        .iter()
                        .try_for_each(|name| writeln!(f, "  {module}{name}"))?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Tally;

    const PRINTED: &str = "\
     Running tests/hip/main.rs (target/debug/deps/hip-0123abcd)
test copies::small ... ok
test copies::large ... FAILED
test peers::a ... ignored, needs two GPUs
test peers::b ... ignored, needs two GPUs
test peers::c ... ignored, needs two GPUs
test pools::full ... ignored, needs the simulator

failures:

---- copies::large stdout ----
    an indented line of its message

failures:
    copies::large

test result: FAILED. 1 passed; 1 failed; 4 ignored; 0 measured; 0 filtered out; finished in 1.00s
error: test failed, to rerun pass `-p hip --test hip`
     Running unittests src/lib.rs (target/debug/deps/rccl-4567)
test alone ... ignored, needs two GPUs
test result: ok. 10 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.00s
     Running tests/miopen/main.rs (target/debug/deps/miopen-89ab)
error: test failed, to rerun pass `-p miopen --test miopen`";

    const SUMMARY: &str = "\
Tests:   11 passed, 1 failed, 5 not run
Failed:
  hip copies::large
Programs that failed or crashed:
  -p hip --test hip
  -p miopen --test miopen
Not run (1): needs the simulator
  hip pools::full
Not run (4): needs two GPUs
  hip peers::* (3 tests)
  rccl alone
";

    #[test]
    fn failures_crashes_and_reasons_are_summed_up() {
        let mut tally = Tally::default();
        PRINTED.lines().for_each(|line| tally.read(line));
        assert_eq!(tally.to_string(), SUMMARY);
    }
}
