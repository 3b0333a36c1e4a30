//! The report that Google Test writes.

use std::collections::BTreeSet;
use std::fmt;

use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Debug, Deserialize)]
struct Report {
    testsuites: Vec<Group>,
}

#[derive(Debug, Deserialize)]
struct Group {
    testsuite: Vec<Case>,
}

#[derive(Debug, Deserialize)]
struct Case {
    name: String,
    result: String,
    /// The case's arguments, as `{ function: "axpy", … }`.
    #[serde(default)]
    value_param: String,
    #[serde(default)]
    failures: Vec<IgnoredAny>,
}

impl Case {
    fn function(&self) -> Option<&str> {
        let (_, rest) = self.value_param.split_once("function: \"")?;
        rest.split('"').next()
    }
}

#[derive(Debug, Default)]
pub(super) struct Tally {
    pub(super) passed: usize,
    /// The functions that the passed cases call.
    pub(super) functions: BTreeSet<String>,
    /// How many of the passed cases have fp8 operands.
    pub(super) fp8: usize,
    skipped: usize,
    pub(super) failed: Vec<String>,
}

impl Tally {
    pub(super) fn parse(json: &[u8]) -> serde_json::Result<Self> {
        let report: Report = serde_json::from_slice(json)?;
        let mut tally = Self::default();
        for case in report.testsuites.into_iter().flat_map(|g| g.testsuite) {
            if !case.failures.is_empty() {
                tally.failed.push(case.name);
            } else if case.result == "COMPLETED" {
                tally.passed += 1;
                tally.functions.extend(case.function().map(str::to_owned));
                tally.fp8 += usize::from(case.name.contains("f8_r"));
            } else {
                tally.skipped += 1;
            }
        }
        Ok(tally)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed", self.passed)?;
        if self.functions.len() > 1 {
            write!(f, " over {} functions", self.functions.len())?;
        }
        if self.fp8 > 0 {
            write!(f, " ({} with fp8)", self.fp8)?;
        }
        write!(
            f,
            ", {} skipped, {} failed",
            self.skipped,
            self.failed.len()
        )?;
        let mut first = self.failed.iter().take(10);
        first.try_for_each(|name| write!(f, "\n  {name}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_completed_cases_without_failures_count() {
        let case = |name: &str, result: &str, failures: &[&str]| {
            let value_param = format!("{{ function: \"{name}\", N: 8 }}");
            serde_json::json!({
                "name": name, "result": result, "value_param": value_param, "failures": failures,
            })
        };
        let report = serde_json::json!({ "testsuites": [{ "testsuite": [
            case("axpy", "COMPLETED", &[]),
            case("matmul_bf8_r", "COMPLETED", &[]),
            case("dot", "SKIPPED", &[]),
            case("gemm_f8_r", "COMPLETED", &["1 is not 2"]),
        ]}]});
        assert_eq!(
            Tally::parse(report.to_string().as_bytes())
                .unwrap()
                .to_string(),
            "2 passed over 2 functions (1 with fp8), 1 skipped, 1 failed\n  gemm_f8_r"
        );
    }
}
