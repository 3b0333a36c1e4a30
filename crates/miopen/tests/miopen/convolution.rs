use half::{bf16, f16};
use miopen::{Algorithm, Convolution, Layout, Pass, Search};
use rand::RngExt;

use crate::host::{Host, indices};
use crate::support::*;

#[derive(Debug, Clone)]
pub(crate) struct Case {
    pub(crate) x: Vec<usize>,
    pub(crate) w: Vec<usize>,
    pub(crate) padding: Vec<usize>,
    pub(crate) stride: Vec<usize>,
    pub(crate) dilation: Vec<usize>,
    pub(crate) groups: usize,
    pub(crate) output_padding: Option<Vec<usize>>,
}

impl Case {
    pub(crate) fn plain(x: &[usize], w: &[usize]) -> Self {
        let each = |value| vec![value; x.len() - 2];
        Self {
            x: x.into(),
            w: w.into(),
            padding: each(0),
            stride: each(1),
            dilation: each(1),
            groups: 1,
            output_padding: None,
        }
    }

    pub(crate) fn convolution(&self) -> Convolution {
        let plain = Convolution::new()
            .with_padding(&self.padding)
            .with_stride(&self.stride);
        let plain = plain.with_dilation(&self.dilation).with_groups(self.groups);
        self.output_padding
            .as_ref()
            .map_or(plain.clone(), |extra| plain.transposed(extra))
    }

    /// The offsets in `x`, `w` and `y` of every product of the definition.
    fn products(&self, y: &[usize]) -> Vec<[usize; 3]> {
        let is_transposed = self.output_padding.is_some();
        let (wide, narrow) = if is_transposed {
            (y, &*self.x)
        } else {
            (&*self.x, y)
        };
        let [wide, w, narrow] = [wide, &self.w, narrow].map(Host::zeros);
        let mut products = Vec::new();
        for at in indices(&narrow.dims) {
            for tap in indices(&self.w[1..]) {
                let group = at[1] / (self.w[0] / self.groups);
                let along = |axis: usize| {
                    let padded =
                        at[axis + 2] * self.stride[axis] + tap[axis + 1] * self.dilation[axis];
                    padded
                        .checked_sub(self.padding[axis])
                        .filter(|&i| i < wide.dims[axis + 2])
                };
                let outer = [Some(at[0]), Some(group * self.w[1] + tap[0])].into_iter();
                if let Some(from) = outer
                    .chain((0..self.stride.len()).map(along))
                    .collect::<Option<Vec<_>>>()
                {
                    let (from, to) = (wide.offset(&from), narrow.offset(&at));
                    let w = w.offset(&[&at[1..2], &tap].concat());
                    products.push(if is_transposed {
                        [to, w, from]
                    } else {
                        [from, w, to]
                    });
                }
            }
        }
        products
    }

    /// The output, and the gradients of `x` and `w`.
    pub(crate) fn reference(&self, x: &Host, w: &Host, dy: &Host) -> [Host; 3] {
        let [mut y, mut dx, mut dw] = [dy, x, w].map(|like| Host::zeros(&like.dims));
        for [i, j, k] in self.products(&dy.dims) {
            y.data[k] += x.data[i] * w.data[j];
            dx.data[i] += dy.data[k] * w.data[j];
            dw.data[j] += dy.data[k] * x.data[i];
        }
        [y, dx, dw]
    }

    /// Returns the output's dimensions, and the forward algorithm.
    fn check<T: Number>(
        &self,
        gpu: &Gpu,
        layout: Layout,
        search: Search,
    ) -> (Vec<usize>, Algorithm) {
        let [x, w] = [&self.x, &self.w].map(|dims| gpu.random::<T>(laid_out(dims, layout)));
        let plan = gpu
            .miopen
            .convolution_plan(&self.convolution(), &x.shape, &w.shape, search);
        let plan = plan.unwrap_or_else(|error| panic!("{self:?}: {error}"));
        let dy = gpu.random(laid_out(plan.output_shape().dims(), layout));
        let [mut y, mut dx, mut dw] = [&dy, &x, &w].map(|like| gpu.output(like.shape));
        plan.forward(x.view(), w.view(), y.view_mut()).unwrap();
        plan.backward_data(dy.view(), w.view(), dx.view_mut())
            .unwrap();
        plan.backward_weights(dy.view(), x.view(), dw.view_mut())
            .unwrap();

        let expected = self.reference(&x.host, &w.host, &dy.host);
        let passes = [Pass::Forward, Pass::BackwardData, Pass::BackwardWeights];
        for ((found, expected), pass) in [y, dx, dw].iter().zip(&expected).zip(passes) {
            found.assert_is(expected, (pass, plan.prepare(pass), self));
        }
        (dy.host.dims, plan.prepare(Pass::Forward).unwrap())
    }
}

fn padded() -> Case {
    Case {
        padding: vec![1, 1],
        ..Case::plain(&[2, 2, 5, 6], &[4, 2, 3, 3])
    }
}

#[test]
fn each_type_and_layout_matches() {
    let gpu = Gpu::new();
    for layout in [FIRST, LAST] {
        assert_eq!(
            padded().check::<f32>(&gpu, layout, Search::Immediate).0,
            [2, 4, 5, 6]
        );
        padded().check::<f16>(&gpu, layout, Search::Immediate);
        padded().check::<bf16>(&gpu, layout, Search::Immediate);
    }
}

#[test]
fn groups_dilation_transposition_and_volumes_match() {
    let gpu = Gpu::new();
    let grouped = Case {
        groups: 2,
        stride: vec![2, 1],
        dilation: vec![1, 2],
        ..Case::plain(&[2, 4, 6, 7], &[6, 2, 3, 2])
    };
    let transposed = Case {
        output_padding: Some(vec![1, 0]),
        x: vec![2, 6, 2, 5],
        ..grouped.clone()
    };
    let volume = Case {
        padding: vec![1, 0, 1],
        stride: vec![1, 2, 1],
        ..Case::plain(&[2, 2, 3, 5, 3], &[3, 2, 2, 3, 2])
    };
    let pointwise = Case {
        stride: vec![2, 2],
        ..Case::plain(&[2, 3, 4, 4], &[2, 3, 1, 1])
    };
    for layout in [FIRST, LAST] {
        let dims = |case: &Case| case.check::<f32>(&gpu, layout, Search::Immediate).0;
        assert_eq!(dims(&grouped), [2, 6, 2, 5]);
        assert_eq!(dims(&transposed), [2, 4, 6, 7]);
        assert_eq!(dims(&volume), [2, 3, 4, 2, 4]);
        assert_eq!(dims(&pointwise), [2, 2, 2, 2]);
    }
}

#[test]
fn random_geometries_match() {
    let gpu = Gpu::new();
    let pick = |range: std::ops::Range<usize>| gpu.rng().random_range(range);
    let mut ran = 0;
    while ran < 40 {
        let (axes, groups) = (pick(2..4), pick(1..3));
        let each =
            |range: std::ops::Range<usize>| Vec::from_iter((0..axes).map(|_| pick(range.clone())));
        let w = [vec![groups * pick(1..3), pick(1..3)], each(1..4)].concat();
        let output_padding = (pick(0..3) == 0).then(|| each(0..2));
        let channels = if output_padding.is_some() {
            w[0]
        } else {
            groups * w[1]
        };
        let x = [vec![pick(1..3), channels], each(1..6)].concat();
        let case = Case {
            x,
            w,
            padding: each(0..3),
            stride: each(1..4),
            dilation: each(1..3),
            groups,
            output_padding,
        };
        // Channels-first kernels are compiled for each geometry, so there are fewer of those.
        let layout = if ran % 10 == 0 { FIRST } else { LAST };
        if case
            .convolution()
            .output_shape(&shape(&case.x), &shape(&case.w))
            .is_ok()
        {
            case.check::<f32>(&gpu, layout, Search::Immediate);
            ran += 1;
        }
    }
}

/// Runs `body` with these variables, where MIOpen has no record of an earlier Find.
pub(crate) fn with_no_records(variables: &[(&str, &str)], body: impl FnOnce()) -> testkit::Outcome {
    let records = tempfile::tempdir().unwrap();
    let records = [("MIOPEN_USER_DB_PATH", records.path().to_str().unwrap())];
    testkit::isolated(&[&records, variables].concat(), body)
}

/// Leaves out the solvers whose source Debian lacks, at the first of which Find breaks off.
pub(crate) const WITHOUT_MISSING_SOLVERS: [(&str, &str); 2] = [
    ("MIOPEN_DEBUG_CONV_WINOGRAD", "0"),
    ("MIOPEN_DEBUG_CONV_IMPLICIT_GEMM", "0"),
];

#[test]
fn what_find_chooses_matches_and_is_remembered() {
    let outcome = with_no_records(&WITHOUT_MISSING_SOLVERS, || {
        let gpu = Gpu::new();
        let (_, found) = padded().check::<f32>(&gpu, FIRST, Search::Find);
        assert_eq!(
            padded().check::<f32>(&gpu, FIRST, Search::Immediate).1,
            found
        );
        let transposed = Case {
            output_padding: Some(vec![0, 0]),
            x: vec![2, 4, 5, 6],
            ..padded()
        };
        transposed.check::<f32>(&gpu, FIRST, Search::Find);
    });
    outcome.assert_success();
}

#[testkit::needs(simulator)]
#[test]
fn either_search_passes_over_debians_missing_kernels() {
    let outcome = with_no_records(&[], || {
        let gpu = Gpu::new();
        let case = Case {
            padding: vec![1, 1],
            ..Case::plain(&[1, 4, 8, 8], &[4, 4, 3, 3])
        };
        for search in [Search::Immediate, Search::Find] {
            let (_, algorithm) = case.check::<f32>(&gpu, FIRST, search);
            assert!(
                matches!(algorithm, Algorithm::Gemm | Algorithm::Direct),
                "{algorithm:?}"
            );
        }
    });
    outcome
        .assert_success()
        .assert_stderr("Failed to load kernel source: ");
}

#[test]
fn settings_that_do_not_go_with_the_shapes_are_refused() {
    let (x, w) = (shape(&[1, 4, 5, 5]), shape(&[4, 4, 3, 3]));
    let new = Convolution::new;
    for (convolution, text) in [
        (new().with_groups(0), "0 groups"),
        (new().with_groups(usize::MAX), "groups"),
        (new().with_groups(2), "4 channels"),
        (new().with_stride(&[1]), "each of 2 spatial axes"),
        (new().with_stride(&[0, 1]), "from 1 to"),
        (new().with_padding(&[usize::MAX, 0]), "from 0 to"),
        (new().with_padding(&[30_000, 30_000]), "2^30"),
        (new().with_stride(&[30_000, 30_000]), "too large"),
        (new().with_dilation(&[3, 1]), "does not fit"),
        (new().transposed(&[1, 0]), "less than the stride"),
        (
            new().transposed(&[]).with_padding(&[4, 0]),
            "leaves nothing",
        ),
    ] {
        assert_refused(convolution.output_shape(&x, &w), text);
    }
    assert_refused(
        new().output_shape(&x, &laid_out(w.dims(), LAST)),
        "channels-last",
    );
    assert_refused(
        new().output_shape(&shape(&[1, 4, 5]), &shape(&[4, 4, 3])),
        "4 or 5 dimensions",
    );
}

fn bias_gradient<T: Number>(gpu: &Gpu, layout: Layout) {
    let dy = gpu.random::<T>(laid_out(&[2, 3, 2, 3, 5], layout));
    let mut db = gpu.output(shape(&[1, 3, 1, 1, 1]));
    gpu.miopen.bias_backward(dy.view(), &mut db.buffer).unwrap();
    db.assert_is(
        &dy.host.fold(db.shape.dims(), |values| values.iter().sum()),
        layout,
    );
}

#[test]
fn bias_and_its_gradient_match() {
    let gpu = Gpu::new();
    for layout in [FIRST, LAST] {
        let (mut y, bias) = (
            gpu.random::<f32>(laid_out(&[2, 3, 4, 5], layout)),
            gpu.random(shape(&[1, 3, 1, 1])),
        );
        gpu.miopen.add_bias(&bias.buffer, y.view_mut()).unwrap();
        y.assert_is(&y.host.zip(&bias.host, |y, bias| y + bias), layout);
        bias_gradient::<f32>(&gpu, layout);
    }
    bias_gradient::<f16>(&gpu, FIRST);
}
