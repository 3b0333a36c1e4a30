use half::f16;
use hip::F8E4M3Fnuz;
use hip::matrix::{MatrixLayout, Operation};
use hipblaslt::DataType::{F32, I8, I32};
use hipblaslt::{
    Activation, BiasAxis, DataType, DataTypes, Error, MatmulConfig, MatmulOperands, MatmulProblem,
};

use crate::case::{Case, FAVOURED};
use crate::{assert_refused, handle, square};

#[test]
fn no_algorithm_can_be_matched_and_names_types_shape_and_target() {
    let lt = handle();
    let [a, b, d] =
        [(3, 5), (5, 4), (3, 4)].map(|(rows, cols)| MatrixLayout::row_major(rows, cols));
    let problem =
        MatmulProblem::<f32, F8E4M3Fnuz, f16>::new(a, b, d).with_activation(Activation::Gelu);
    let error = lt.plan(&problem).unwrap_err();
    let processor = lt.context().target().processor();
    for words in [
        processor,
        "f32 × F8E4M3Fnuz + f16 → f16",
        "m = 3, n = 4, k = 5",
        "Gelu",
    ] {
        assert!(error.to_string().contains(words), "{error}");
    }
    let Error::NoAlgorithm {
        types,
        shape,
        processor: named,
        ..
    } = error
    else {
        panic!("{error}")
    };
    assert_eq!(
        (types, shape, named.as_str()),
        (problem.types(), [3, 4, 5], processor)
    );

    let stream = lt.stream();
    let (a, b, mut d) = (
        stream.alloc_zeros(15).unwrap(),
        stream.alloc_zeros(20).unwrap(),
        stream.alloc_zeros(12).unwrap(),
    );
    for _ in 0..2 {
        let ran = lt.run_cached(&problem, MatmulOperands::new(&a, &b, &mut d));
        assert!(matches!(ran, Err(Error::NoAlgorithm { .. })), "{ran:?}");
        assert_eq!(lt.cached_plan_count().unwrap(), 1);
    }
    let mixed = lt.plan(&Case::new(I8, F32, [16, 16, 16], FAVOURED).problem());
    assert!(matches!(mixed, Err(Error::NoAlgorithm { .. })), "{mixed:?}");
}

#[test]
fn a_problem_that_contradicts_itself_is_refused() {
    let lt = handle();
    let (four, five) = (MatrixLayout::row_major(4, 4), MatrixLayout::row_major(5, 5));
    let new = MatmulProblem::<f32>::new;
    let gelu = square(4).with_activation(Activation::Gelu);
    let pair = new(four, four, four.batched(2)).with_activation(Activation::Gelu);
    let problems = [
        (new(four, five, four), "cannot multiply"),
        (
            new(four.batched(3), four, four.batched(2)),
            "cannot multiply",
        ),
        (
            new(four.with_leading_dimension(3), four, four),
            "leading dimension of the matrix A",
        ),
        (
            new(four, four, four.batched(2).with_batch_stride(15)),
            "output matrix",
        ),
        (square(4).with_c(five), "must match D"),
        (square(4).with_c(four.transposed()), "must match D"),
        (square(4).with_c(four.batched(2)), "must match D"),
        (
            square(4).with_bias(BiasAxis::PerRow),
            "needs a column-major D",
        ),
        (
            new(four, four, four.transposed()).with_bias(BiasAxis::PerColumn),
            "needs a row-major D",
        ),
        (square(4).with_aux(four), "no activation"),
        (gelu.with_aux(five), "must match D"),
        (pair.with_aux(four), "must match D"),
        (
            pair.with_aux(four.batched(2).with_batch_stride(0)),
            "auxiliary output",
        ),
    ];
    for (problem, words) in problems {
        assert_refused(lt.plan(&problem), words);
    }
    assert_refused(
        lt.plan(&MatmulProblem::<f16, f16, f16, f32>::new(four, four, four)),
        "C needs its own buffer",
    );
}

#[test]
fn sizes_that_the_kernels_would_cut_are_refused() {
    let lt = handle();
    let (two, new) = (MatrixLayout::row_major(2, 2), MatmulProblem::<f32>::new);
    let wide = MatrixLayout::row_major(2, 1 << 31);
    assert_refused(lt.plan(&new(two, wide, wide)), "size of 2147483648");
    assert_refused(
        lt.plan(&new(two.with_leading_dimension(1 << 32), two, two)),
        "matrix A has a leading dimension",
    );
    assert_refused(
        lt.plan(&new(
            two,
            two.batched(2).with_batch_stride(1 << 32),
            two.batched(2),
        )),
        "matrix B has a batch stride",
    );
    assert_refused(lt.plan(&new(two, two, two.batched(1 << 31))), "batch count");
    for size in [1 << 31, 1 << 32, usize::MAX] {
        assert!(matches!(
            lt.plan(&square(size)),
            Err(Error::Hip(hip::Error::ExtentOverflow { .. }))
        ));
    }
}

#[test]
fn operands_must_be_those_of_the_problem() {
    let lt = handle();
    let stream = lt.stream();
    let (x, mut d) = (
        stream.clone_htod(&[1f32; 4]).unwrap(),
        stream.clone_htod(&[7f32; 4]).unwrap(),
    );
    let (plain, biased) = (
        lt.plan(&square(2)).unwrap(),
        lt.plan(&square(2).with_bias(BiasAxis::PerColumn)).unwrap(),
    );
    let halves = stream.alloc_zeros::<f16>(8).unwrap();
    let bytes = stream.alloc_zeros::<u8>(16).unwrap();

    assert_refused(
        lt.run(&biased, MatmulOperands::new(&x, &x, &mut d)),
        "bias is in the problem, but not in the operands",
    );
    assert_refused(
        lt.run(&plain, MatmulOperands::new(&x, &x, &mut d).c(&x)),
        "C is in the operands, but not in the problem",
    );
    assert_refused(
        lt.run(&biased, MatmulOperands::new(&x, &x, &mut d).bias(&halves)),
        "holds f16, but the problem says f32",
    );
    assert_refused(
        lt.run(
            &biased,
            MatmulOperands::new(&x, &x, &mut d).bias(&bytes.slice(2..)),
        ),
        "aligned to 4 bytes",
    );
    assert_refused(
        lt.run(
            &biased,
            MatmulOperands::new(&x, &x, &mut d).bias(&x.slice(..1)),
        ),
        "bias holds 1 elements, but 2",
    );
    assert_eq!(stream.clone_dtoh(&d).unwrap(), [7.0; 4]);
}

#[test]
fn a_short_buffer_is_named_whether_or_not_the_plan_is_cached() {
    let lt = handle();
    let stream = lt.stream();
    let (x, mut c) = (
        stream.alloc_zeros::<f32>(16).unwrap(),
        stream.alloc_zeros(16).unwrap(),
    );
    let config = MatmulConfig {
        transa: Operation::None,
        transb: Operation::None,
        m: 4,
        n: 4,
        k: 4,
        alpha: 1.0,
        beta: 0.0,
        lda: 4,
        ldb: 4,
        ldc: 4,
        stride_a: None,
        stride_b: None,
        stride_c: None,
        batch_size: None,
    };
    for _ in 0..2 {
        let short = lt.matmul(config, &x, &x, &mut c.slice_mut(1..), None, None);
        assert!(
            matches!(
                short,
                Err(Error::Hip(hip::Error::TooShort {
                    len: 15,
                    needed: 16,
                    ..
                }))
            ),
            "{short:?}"
        );
        lt.matmul(config, &x, &x, &mut c, None, None).unwrap();
    }
    assert_refused(
        lt.matmul(
            MatmulConfig {
                n: 1 << 30,
                ..config
            },
            &x,
            &x,
            &mut c,
            None,
            None,
        ),
        "matrix B holds 16",
    );
}

#[test]
fn a_product_of_integers_takes_no_fraction() {
    let lt = handle();
    for alpha in [0.5, f64::NAN, 1e10] {
        let case = Case {
            alpha,
            ..Case::new(I8, I32, [16, 16, 16], FAVOURED)
        };
        assert_refused(
            case.data(&lt.stream(), 1)
                .with(|operands| lt.run_cached(&case.problem(), operands)),
            "needs an i32",
        );
    }
}

#[test]
fn bytes_count_in_elements_of_their_type() {
    let lt = handle();
    let two = MatrixLayout::row_major(2, 2);
    let problem =
        MatmulProblem::with_types(DataTypes::new(DataType::F64, DataType::F64), two, two, two);
    let (x, mut d) = (
        lt.stream().alloc_zeros(32).unwrap(),
        lt.stream().alloc_zeros(31).unwrap(),
    );
    assert_refused(
        lt.run_cached(&problem, MatmulOperands::new(&x, &x, &mut d)),
        "holds 3 elements, but 4",
    );
}
