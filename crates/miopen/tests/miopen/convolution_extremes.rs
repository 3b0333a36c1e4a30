//! Convolutions and their biases on hard data.

use half::{bf16, f16};
use miopen::{Convolution, ConvolutionPlan, Layout, Miopen, Pass, Search, Shape};

use crate::convolution::{Case, with_no_records};
use crate::extreme::Misses;
use crate::host::Host;
use crate::support::*;

const PASSES: [Pass; 3] = [Pass::Forward, Pass::BackwardData, Pass::BackwardWeights];

struct Planned<'a, T> {
    gpu: &'a Gpu,
    case: &'a Case,
    plan: ConvolutionPlan<T>,
}

impl<'a, T: Number> Planned<'a, T> {
    fn new(gpu: &'a Gpu, case: &'a Case, layout: Layout, search: Search) -> Self {
        let [x, w] = [&case.x, &case.w].map(|dims| laid_out(dims, layout));
        let plan = gpu
            .miopen
            .convolution_plan(&case.convolution(), &x, &w, search);
        let plan = plan.unwrap();
        Self { gpu, case, plan }
    }

    /// Ordinary values of `x`, `w` and `dy`.
    fn ordinary(&self) -> [Host; 3] {
        let dy = self.plan.output_shape();
        [&self.case.x, &self.case.w, dy.dims()].map(|dims| self.gpu.ordinary(dims))
    }

    fn compare(&self, misses: &mut Misses, passes: &[Pass], values: &[Host; 3], name: &str) {
        let Self { gpu, case, plan } = self;
        let shapes = [
            plan.input_shape(),
            plan.weights_shape(),
            plan.output_shape(),
        ];
        let [x, w, dy] = [0, 1, 2].map(|i| gpu.shifted::<T>(shapes[i], &values[i]));
        let expected = case.reference(&x.host, &w.host, &dy.host);
        let [a, b, c] = [&x, &w, &dy].map(|tensor| tensor.host.map(f64::abs));
        let scales = case.reference(&a, &b, &c);
        for &pass in passes {
            let i = pass as usize;
            let mut found = gpu.shifted_output([dy.shape, x.shape, w.shape][i]);
            match pass {
                Pass::Forward => plan.forward(x.view(), w.view(), found.view_mut()),
                Pass::BackwardData => plan.backward_data(dy.view(), w.view(), found.view_mut()),
                _ => plan.backward_weights(dy.view(), x.view(), found.view_mut()),
            }
            .unwrap();
            let label = (name, pass, plan.prepare(pass).unwrap(), x.shape.to_string());
            misses.compare(&found, &expected[i], &scales[i], label);
        }
    }

    /// Compares the passes on each kind of hard data whose name is `chosen`.
    fn compare_extremes(&self, misses: &mut Misses, chosen: fn(&str) -> bool) {
        // Each operand is hard once, in the two passes that read it.
        for (operand, unread) in [(0, 1), (1, 2), (2, 0)] {
            let passes = Vec::from_iter(PASSES.into_iter().filter(|&pass| pass != PASSES[unread]));
            let mut values = self.ordinary();
            let extremes = self.gpu.extremes::<T>(&values[operand].dims);
            for (name, hard) in extremes.into_iter().filter(|(name, _)| chosen(name)) {
                values[operand] = hard;
                self.compare(misses, &passes, &values, name);
            }
        }
    }
}

/// Compares each pass in each layout on the kinds of hard data that are `chosen`.
fn compare_layouts<T: Number>(chosen: fn(&str) -> bool) {
    let (gpu, mut misses) = (Gpu::new(), Misses::default());
    let (case, search) = (Case::plain(&[2, 2, 5, 6], &[4, 2, 3, 3]), Search::Immediate);
    for layout in [FIRST, LAST] {
        Planned::<T>::new(&gpu, &case, layout, search).compare_extremes(&mut misses, chosen);
    }
}

#[test]
fn each_pass_matches_on_hard_data() {
    compare_layouts::<f32>(|name| name != "tiny");
    compare_layouts::<f16>(|_| true);
    compare_layouts::<bf16>(|name| name != "tiny");
}

#[testkit::needs(subnormal_sums)]
#[test]
fn each_pass_matches_where_its_sums_are_subnormal() {
    compare_layouts::<f32>(|name| name == "tiny");
    compare_layouts::<bf16>(|name| name == "tiny");
}

#[test]
fn the_bf16_weight_gradient_of_512_images_of_ones_is_512() {
    let (gpu, case) = (Gpu::new(), Case::plain(&[512, 1, 3, 3], &[1, 1, 3, 3]));
    let planned = Planned::<bf16>::new(&gpu, &case, FIRST, Search::Immediate);
    let ones = planned.ordinary().map(|values| values.map(|_| 1.0));
    planned.compare(&mut Misses::default(), &PASSES[2..], &ones, "ones");
}

#[test]
fn a_graph_replays_a_pass_that_runs_on_f32_copies() {
    let outcome = testkit::isolated(&[], || {
        let (gpu, case) = (Gpu::new(), Case::plain(&[2, 2, 5, 6], &[4, 2, 3, 3]));
        let plan = Planned::<bf16>::new(&gpu, &case, FIRST, Search::Immediate).plan;
        let (x, dy) = (
            gpu.random(plan.input_shape()),
            gpu.random(plan.output_shape()),
        );
        let mut dw = gpu.output(plan.weights_shape());
        let pass = || plan.backward_weights(dy.view(), x.view(), dw.view_mut());
        let graph = gpu.stream.capture(pass).unwrap();
        drop(plan);
        graph.launch().unwrap();
        dw.assert_is(&case.reference(&x.host, &dw.host, &dy.host)[2], "dw");
    });
    outcome.assert_success();
}

/// The first image is so large that a half type cannot add the others to it one by one.
fn compare_lopsided<T: Number>(gpu: &Gpu, case: &Case, search: Search, misses: &mut Misses) {
    let planned = Planned::<T>::new(gpu, case, FIRST, search);
    let [x, w, dy] = planned.ordinary();
    let x = Host::from_fn(&x.dims, |at| if at[0] == 0 { 2048.0 } else { 0.75 });
    planned.compare(misses, &PASSES, &[x, w, dy.map(|_| 1.0)], "lopsided");
}

#[test]
fn half_types_are_summed_in_f32_whatever_the_search() {
    let outcome = with_no_records(&[], || {
        let (gpu, mut misses) = (Gpu::new(), Misses::default());
        let window = Case::plain(&[24, 1, 3, 3], &[1, 1, 3, 3]);
        let pointwise = Case::plain(&[24, 2, 1, 2], &[2, 2, 1, 1]);
        let transposed = Case {
            output_padding: Some(vec![0, 0]),
            x: vec![24, 1, 1, 1],
            ..window.clone()
        };
        for case in [&window, &pointwise, &transposed] {
            compare_lopsided::<f16>(&gpu, case, Search::Immediate, &mut misses);
            compare_lopsided::<bf16>(&gpu, case, Search::Immediate, &mut misses);
        }
        compare_lopsided::<f16>(&gpu, &window, Search::Find, &mut misses);
        compare_lopsided::<bf16>(&gpu, &window, Search::Find, &mut misses);
    });
    outcome.assert_success();
}

#[test]
fn one_very_long_axis_matches() {
    let (gpu, mut misses) = (Gpu::new(), Misses::default());
    let case = Case::plain(&[1, 1, 1, 70_001], &[1, 1, 1, 2]);
    let planned = Planned::<f32>::new(&gpu, &case, FIRST, Search::Immediate);
    planned.compare(&mut misses, &PASSES, &planned.ordinary(), "long");
}

#[test]
fn a_convolution_that_miopen_has_no_kernel_for_matches() {
    let families = ["DIRECT", "GEMM", "WINOGRAD", "FFT", "IMPLICIT_GEMM"];
    let names = families.map(|family| format!("MIOPEN_DEBUG_CONV_{family}"));
    let outcome = with_no_records(&names.each_ref().map(|name| (&**name, "0")), || {
        let (gpu, mut misses) = (Gpu::new(), Misses::default());
        let volume = Case {
            padding: vec![1, 0, 2],
            stride: vec![1, 2, 3],
            dilation: vec![2, 1, 2],
            groups: 2,
            ..Case::plain(&[2, 4, 3, 5, 4], &[6, 2, 2, 3, 2])
        };
        let transposed = Case {
            stride: vec![2, 1],
            output_padding: Some(vec![1, 0]),
            ..Case::plain(&[2, 3, 2, 4], &[3, 2, 3, 2])
        };
        for (case, layout) in [(&volume, FIRST), (&volume, LAST), (&transposed, LAST)] {
            let planned = Planned::<f32>::new(&gpu, case, layout, Search::Immediate);
            planned.compare(&mut misses, &PASSES, &planned.ordinary(), "ordinary");
        }
        let case = Case::plain(&[2, 2, 5, 6], &[4, 2, 3, 3]);
        Planned::<f16>::new(&gpu, &case, FIRST, Search::Find)
            .compare_extremes(&mut misses, |_| true);
    });
    outcome.assert_success();
}

/// Convolves twos with pointwise filters of threes, which is too large for the general reference.
fn check_all_is_written(image: Shape, filter: Shape) {
    let gpu = Gpu::new();
    let plan = gpu
        .miopen
        .convolution_plan(&Convolution::new(), &image, &filter, Search::Immediate)
        .unwrap();
    let output = plan.output_shape();
    let [x, w, mut y] = [(image, 2.0f32), (filter, 3.0), (output, 0.0)]
        .map(|(shape, value)| gpu.stream.clone_htod(&vec![value; shape.span()]).unwrap());
    let (x, w) = (image.view(&x).unwrap(), filter.view(&w).unwrap());
    plan.forward(x, w, output.view_mut(&mut y).unwrap())
        .unwrap();
    let (y, sum) = (
        gpu.stream.clone_dtoh(&y).unwrap(),
        6.0 * image.dims()[1] as f32,
    );
    assert_eq!(y.iter().position(|&y| y != sum), None);
}

#[test]
fn more_than_two_to_the_24_rows_are_all_convolved() {
    check_all_is_written(
        laid_out(&[1, 1, (1 << 24) + 1, 1], LAST),
        laid_out(&[1; 4], LAST),
    );
}

#[test]
fn more_images_or_filters_than_a_grid_has_rows_are_all_convolved() {
    check_all_is_written(shape(&[65_537, 1, 1, 2]), shape(&[2, 1, 1, 1]));
    check_all_is_written(shape(&[1, 2, 1, 2]), shape(&[(1 << 22) + 1, 2, 1, 1]));
}

fn compare_bias_gradient<T: Number>(
    gpu: &Gpu,
    dy: (Layout, &Host),
    misses: &mut Misses,
    name: &str,
) {
    let dy = gpu.shifted::<T>(laid_out(&dy.1.dims, dy.0), dy.1);
    let channels = [1, dy.shape.dims()[1], 1, 1];
    let mut db = gpu.shifted_output(shape(&channels));
    gpu.miopen
        .bias_backward(dy.view(), &mut db.data_mut())
        .unwrap();
    let sums = |host: &Host| host.fold(&channels, |values| values.iter().sum());
    let scale = sums(&dy.host.map(f64::abs));
    misses.compare(&db, &sums(&dy.host), &scale, ("db", name));
}

fn compare_bias<T: Number>(gpu: &Gpu, layout: Layout, misses: &mut Misses) {
    let (image, channels) = (laid_out(&[2, 3, 4, 5], layout), shape(&[1, 3, 1, 1]));
    let bias = gpu.shifted::<T>(channels, &gpu.ordinary(channels.dims()));
    for (name, hard) in gpu.extremes::<T>(image.dims()) {
        let mut y = gpu.shifted::<T>(image, &hard);
        gpu.miopen.add_bias(&bias.data(), y.view_mut()).unwrap();
        let sum = y.host.zip(&bias.host, |y, bias| y + bias);
        misses.compare(&y, &sum, &Host::zeros(image.dims()), name);
        compare_bias_gradient::<T>(gpu, (layout, &hard), misses, name);
    }
}

#[test]
fn a_bias_and_its_gradient_match_on_hard_data() {
    let (gpu, mut misses) = (Gpu::new(), Misses::default());
    for layout in [FIRST, LAST] {
        compare_bias::<f32>(&gpu, layout, &mut misses);
        compare_bias::<f16>(&gpu, layout, &mut misses);
    }
    let ones = |dims: &[usize]| Host::zeros(dims).map(|_| 1.0);
    compare_bias_gradient::<f16>(&gpu, (FIRST, &ones(&[5000, 2, 1, 1])), &mut misses, "batch");
    let wide = gpu.ordinary(&[1, 70_001, 1, 1]);
    compare_bias_gradient::<f32>(&gpu, (FIRST, &wide), &mut misses, "channels");
    let long = gpu.ordinary(&[1, 1, 1, 70_001]);
    compare_bias_gradient::<f32>(&gpu, (FIRST, &long), &mut misses, "row");
    compare_bias_gradient::<bf16>(&gpu, (LAST, &ones(&[512, 2, 1, 1])), &mut misses, "batch");
}

#[testkit::needs(set_processor)]
#[test]
fn subnormal_halves_count_on_gfx90a_unless_they_may_be_flushed() {
    testkit::isolated(&[("ROCM_SIM_ARCH", "gfx90a")], || {
        let stream = hip::HipContext::new(0).unwrap().new_stream().unwrap();
        let [image, filter] =
            [[1, 64, 8, 8], [64, 64, 1, 1]].map(|dims| Shape::new(&dims).unwrap());
        let least = f16::MIN_POSITIVE_SUBNORMAL;
        let [x, w] = [least, f16::ONE].map(|value| stream.clone_htod(&[value; 4096]).unwrap());
        let handle = || Miopen::new(stream.clone()).unwrap();
        for (miopen, expected) in [
            (handle(), f16::from_f32(64.0 * least.to_f32())),
            (handle().allow_flushing_subnormals().unwrap(), f16::ZERO),
        ] {
            let plan =
                miopen.convolution_plan(&Convolution::new(), &image, &filter, Search::Immediate);
            let mut y = stream.alloc_zeros(4096).unwrap();
            let (x, w) = (image.view(&x).unwrap(), filter.view(&w).unwrap());
            plan.unwrap()
                .forward(x, w, image.view_mut(&mut y).unwrap())
                .unwrap();
            assert_eq!(stream.clone_dtoh(&y).unwrap(), [expected; 4096]);
        }
    })
    .assert_success();
}
