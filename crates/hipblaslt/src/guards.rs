//! Tests of the guards that only a later release, or a product of great size, would bring into play.
//! They run on a handle that is told of lower limits.

#[expect(
    dead_code,
    unreachable_patterns,
    reason = "it is written for the other tests"
)]
#[path = "../tests/hipblaslt/case.rs"]
pub(crate) mod case;
#[expect(dead_code, reason = "the other tests use the rest")]
#[path = "../tests/hipblaslt/numbers.rs"]
pub(crate) mod numbers;

use hip::HipContext;

use self::case::{Case, FAVOURED, all_orders, pad};
use crate::DataType::{BF16, F8E4M3, F16, F32};
use crate::faults::Platform;
use crate::flaws::is_flawed;
use crate::lowering::Lowered;
use crate::relay::Streams;
use crate::{Activation, Algorithm, HipBlasLT, MatrixLayout, Order, Scaling};

fn handle(change: impl FnOnce(Platform) -> Platform) -> HipBlasLT {
    let context = HipContext::new(0).unwrap();
    HipBlasLT::on(
        context.new_stream().unwrap(),
        change(Platform::new(&context)),
    )
    .unwrap()
}

#[testkit::needs(known_processor, amd)]
#[test]
fn every_operand_follows_its_piece() {
    let lt = handle(|platform| Platform {
        most_across: 2,
        ..platform
    });
    let check = |case: Case| {
        let plan = lt.plan(&case.problem()).unwrap();
        assert!(plan.plan.call_count() >= 4, "{case:?}");
        let mut data = case.data(&lt.stream(), 1);
        data.with(|operands| lt.run(&plan, operands)).unwrap();
        data.verify();
    };
    for orders in all_orders() {
        let shape = if orders[2] == Order::RowMajor {
            [531, 5, 3]
        } else {
            [5, 531, 3]
        };
        let case = Case::new(F16, F16, shape, orders).batched(3).biased(F32);
        let (c, aux) = (Some(pad(case.d, 2)), Some(pad(case.d, 1)));
        check(Case {
            c,
            aux,
            activation: Some(Activation::Relu),
            ..case.padded()
        });
        if orders[0] == FAVOURED[0] && orders[1] == FAVOURED[1] {
            check(Case {
                amax: true,
                b: case.b.batched(1),
                ..case
            });
            if lt.context().target().processor() == "gfx1201" {
                let case = Case::new(F8E4M3, BF16, shape, orders).batched(3);
                check(Case {
                    scaling: Some(Scaling::PerVector),
                    ..case
                });
            }
        }
    }
}

#[testkit::needs(known_processor, amd)]
#[test]
fn only_a_product_with_too_many_tiles_is_cut() {
    let calls = |lt: &HipBlasLT, [m, n]: [usize; 2]| {
        let case = Case::new(F32, F32, [m, n, 8], FAVOURED);
        lt.plan(&case.problem()).unwrap().plan.call_count()
    };
    let lt = handle(|platform| platform);
    for shape in [[1, 1], [16384, 16384], [64, 500_000]] {
        assert_eq!(calls(&lt, shape), 1);
    }
    let lt = handle(|platform| Platform {
        most_tiles: 4,
        ..platform
    });
    assert!(calls(&lt, [8, 8]) == 1 && calls(&lt, [8, 2048]) > 1);
}

#[testkit::needs(known_processor, amd)]
#[test]
fn streams_beyond_the_limit_share_a_relay_and_keep_their_order() {
    let lt = handle(|platform| Platform {
        most_streams: 3,
        ..platform
    });
    let (first, case) = (lt.stream(), Case::new(F32, F32, [9, 7, 5], FAVOURED));
    let plan = lt.plan(&case.problem()).unwrap();
    let relay = || Streams::relay_for(&mut lt.handle.lock().unwrap()).unwrap();
    assert!(relay().is_none());
    let mut used = Vec::new();
    for is_captured in [false, false, true, false] {
        let stream = lt.context().new_stream().unwrap();
        lt.set_stream(stream.clone()).unwrap();
        let relay = relay();
        used.push(relay.as_ref().map(|relay| relay.hip_stream()));
        let mut data = case.data(&stream, 1);
        let mut run = || data.with(|operands| lt.run(&plan, operands));
        if is_captured {
            stream.capture(run).unwrap().launch().unwrap();
        } else {
            run().unwrap();
        }
        stream.synchronize().unwrap();
        assert!(relay.is_none_or(|relay| relay.is_idle().unwrap()));
        data.verify();
    }
    assert!(used[0].is_none() && used[1].is_some() && used[2..] == [used[1]; 2]);
    lt.set_stream(first).unwrap();
    assert!(relay().is_none());
}

#[testkit::needs(known_processor, amd)]
#[test]
fn a_kernel_with_no_name_is_taken_to_have_the_largest_tile_and_unbounded_loads() {
    let lt = handle(|platform| Platform {
        is_gfx12: true,
        ..platform
    });
    let plain = Case::new(F32, F32, [8; 3], FAVOURED);
    let nameless = Algorithm::new(&Default::default(), 0, None);
    let is_refused = |case: Case| {
        is_flawed(
            &nameless,
            None,
            &Lowered::new(case.problem().spec).unwrap(),
            lt.platform,
        )
    };
    let columns = [Order::ColumnMajor; 3];
    assert!(!is_refused(Case::new(F32, F32, [9; 3], columns)));
    assert!(!is_refused(Case::new(F16, F16, [9; 3], FAVOURED)));
    assert!(!is_refused(Case::new(F16, F16, [512; 3], columns)));
    assert!(is_refused(Case::new(F16, F16, [512, 512, 511], columns)));
    let far = MatrixLayout::column_major(8, 8).with_leading_dimension(1 << 28);
    assert!(is_refused(Case { b: far, ..plain }) && is_refused(Case { d: far, ..plain }));
}

/// The sizes are those of AMD's report, in which the quotient goes wrong from 109,226.
#[testkit::needs(known_processor, amd)]
#[test]
fn a_tile_of_320_columns_is_passed_over_where_its_kernel_divides_wrongly() {
    let (lt, name) = (
        handle(|platform| platform),
        Some("Cijk_MT192x320x64_MI16x16x1"),
    );
    let algorithm = Algorithm::new(&Default::default(), 0, name);
    let is_refused = |n| {
        let spec = Case::new(BF16, BF16, [192, n, 289], FAVOURED)
            .problem()
            .spec;
        is_flawed(&algorithm, name, &Lowered::new(spec).unwrap(), lt.platform)
    };
    assert_eq!(
        [108_000, 109_226, 221_184].map(is_refused),
        [false, true, true]
    );
}
