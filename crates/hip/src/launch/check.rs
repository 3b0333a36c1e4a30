//! Whether a launch fits its kernel, and what to say if it does not.

use hsaco::Argument;

use super::LaunchArgs;
use crate::launch_config::volume;
use crate::{Error, LaunchConfig, LaunchProblem, Result};

impl LaunchArgs<'_> {
    /// True of most launches: they have blocks to run, and values and buffers of known types, all on
    /// one device. `false` leaves the answer to [`Self::check`].
    #[inline(always)]
    pub(super) fn plainly_fits(&self, config: &LaunchConfig) -> bool {
        self.is_plain
            && self.args.len() == self.parameters.len()
            && self.function.limits().is_work(config)
    }

    /// Checks the arguments and `config` against the kernel and the stream's device.
    #[cold]
    pub(crate) fn check(&self, config: &LaunchConfig) -> Result<()> {
        let device = self.stream.context();
        device.check_owns("a kernel", self.function.context().ordinal())?;
        let (args, declared) = (self.args.as_slice(), self.function.metadata().arguments());
        let (expected, given) = (declared.len(), args.len());
        if expected != given {
            let list: Option<Vec<_>> = declared.iter().map(declaration).collect();
            let detail = list.map(|list| format!("its parameters are `({})`", list.join(", ")));
            return Err(self.refusal(LaunchProblem::ArgumentCount { expected, given }, detail));
        }
        for (index, (arg, declared)) in args.iter().zip(declared).enumerate() {
            if let Err(problem) = arg.check(index, declared, device) {
                let contrast = |it| format!("the parameter is `{it}`, and the argument is {arg}");
                return Err(self.refusal(problem, declaration(declared).map(contrast)));
            }
        }
        for (resource, _) in self.buffers.as_slice() {
            resource.check_reachable_from(device)?;
        }
        let checked = self.function.limits().check(config);
        checked.map_err(|problem| self.refusal(problem, None))
    }

    pub(super) fn check_cooperative(&self, config: &LaunchConfig) -> Result<()> {
        let device = self.stream.context().properties();
        if !device.supports_cooperative_launch() {
            let call = "hipModuleLaunchCooperativeKernel";
            return Err(Error::NotSupported { call });
        }
        let ((x, y, z), kernel) = (config.block_dim, self.function);
        let each = kernel
            .occupancy_max_active_blocks_per_multiprocessor(x * y * z, config.shared_mem_bytes)?;
        let blocks = volume(config.grid_dim);
        let max = u64::from(each) * u64::from(device.multiprocessor_count());
        if blocks > max {
            return Err(self.refusal(LaunchProblem::TooManyCooperating { blocks, max }, None));
        }
        Ok(())
    }

    #[cold]
    pub(super) fn refusal(&self, problem: LaunchProblem, detail: Option<String>) -> Error {
        Error::Launch {
            kernel: self.function.name().into(),
            problem,
            detail: detail.map(Into::into),
        }
    }
}

/// The parameter as C++ would declare it, if its type is known.
fn declaration(parameter: &Argument) -> Option<String> {
    let ty = parameter.ty()?;
    Some(match parameter.name() {
        Some(name) => format!("{ty} {name}"),
        None => ty.to_string(),
    })
}
