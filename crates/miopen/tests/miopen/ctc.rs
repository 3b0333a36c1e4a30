use miopen::CtcTarget;

use crate::extreme::Misses;
use crate::host::{Host, indices, log_softmax, max};
use crate::support::*;

const BLANK: u32 = 1;
const DIMS: [usize; 3] = [5, 3, 3];

/// The paths through the classes that spell `target`, found by trying them all.
fn paths(target: &CtcTarget<'_>) -> Vec<Vec<usize>> {
    let spells = |path: &Vec<usize>| {
        let merged = path.chunk_by(usize::eq).map(|run| run[0] as u32);
        merged
            .filter(|&class| class != BLANK)
            .eq(target.labels.iter().copied())
    };
    indices(&vec![DIMS[2]; target.steps])
        .filter(spells)
        .collect()
}

#[test]
fn the_loss_and_its_gradient_match() {
    let gpu = Gpu::new();
    let targets = [(&[0, 2][..], 5), (&[2, 2], 3), (&[0], 1)]
        .map(|(labels, steps)| CtcTarget { labels, steps });
    let paths = targets.each_ref().map(paths);
    let reference = |logits: &Host| {
        let logs = log_softmax(logits, 2);
        Host::from_fn(&[3], |index| {
            let log = |(step, &class): (usize, &usize)| logs.at(&[step, index[0], class]);
            let probability =
                |path: &Vec<usize>| path.iter().enumerate().map(log).sum::<f64>().exp();
            -paths[index[0]].iter().map(probability).sum::<f64>().ln()
        })
    };
    let logits = gpu.random_in(shape(&DIMS), -2.0..2.0);
    let (mut losses, mut gradient) = (gpu.output(shape(&[3])), gpu.output(shape(&DIMS)));
    gpu.miopen
        .ctc_loss(
            logits.view(),
            BLANK,
            &targets,
            &mut losses.buffer,
            gradient.view_mut(),
        )
        .unwrap();
    losses.assert_is(&reference(&logits.host), "losses");
    gradient.assert_is(
        &logits
            .host
            .gradient(|logits| reference(logits).data.iter().sum()),
        "gradient",
    );
}

fn log_sum(logs: &[f64]) -> f64 {
    let top = max(logs);
    match top.is_finite() {
        true => top + logs.iter().map(|log| (log - top).exp()).sum::<f64>().ln(),
        false => top,
    }
}

fn compare(gpu: &Gpu, (name, logits): (&str, Host), misses: &mut Misses) {
    let targets = [(&[0, 2][..], 5), (&[2, 2], 3), (&[], 2)]
        .map(|(labels, steps)| CtcTarget { labels, steps });
    let logits = gpu.shifted::<f32>(shape(&DIMS), &logits);
    let rows = [DIMS[0], DIMS[1], 1];
    let shifted = logits
        .host
        .zip(&logits.host.fold(&rows, max), |x, top| x - top);
    let logs = log_softmax(&shifted, 2);

    let (mut losses, mut gradient) = (Host::zeros(&[3]), Host::zeros(&DIMS));
    for (sequence, target) in targets.iter().enumerate() {
        let paths = paths(target);
        let at = |step: usize, class: usize| logs.offset(&[step, sequence, class]);
        let log = |path: &Vec<usize>| -> f64 {
            let steps = path.iter().enumerate();
            steps.map(|(step, &class)| logs.data[at(step, class)]).sum()
        };
        let each = Vec::from_iter(paths.iter().map(log));
        let is_defined = each.iter().all(|log| !log.is_nan());
        losses.data[sequence] = if is_defined {
            -log_sum(&each)
        } else {
            f64::NAN
        };
        // Shares of the likeliest path keep their digits when the logarithms are huge.
        let shares = Vec::from_iter(each.iter().map(|log| (log - max(&each)).exp()));
        for index in indices(&[target.steps, DIMS[2]]) {
            let (step, class) = (index[0], index[1]);
            let through = paths
                .iter()
                .zip(&shares)
                .filter(|(path, _)| path[step] == class);
            let share = through.map(|(_, share)| share).sum::<f64>() / shares.iter().sum::<f64>();
            gradient.data[at(step, class)] = logs.data[at(step, class)].exp() - share;
        }
    }

    let mut found = [shape(&[3]), logits.shape].map(|shape| gpu.shifted_output(shape));
    let [found_losses, found_gradient] = &mut found;
    let (into, view) = (&mut found_losses.data_mut(), found_gradient.view_mut());
    gpu.miopen
        .ctc_loss(logits.view(), BLANK, &targets, into, view)
        .unwrap();
    misses.compare(&found[0], &losses, &losses.map(f64::abs), (name, "loss"));
    misses.compare(
        &found[1],
        &gradient,
        &gradient.map(|_| 1.0),
        (name, "gradient"),
    );
}

#[test]
fn the_loss_and_its_gradient_match_on_hard_data() {
    let (gpu, mut misses) = (Gpu::new(), Misses::default());
    let masked = |class| {
        Host::from_fn(
            &DIMS,
            |at| if at[2] == class { -f64::INFINITY } else { 0.5 },
        )
    };
    let masks = [("no blanks", masked(1)), ("an impossible label", masked(0))];
    for data in gpu.extremes::<f32>(&DIMS).into_iter().chain(masks) {
        compare(&gpu, data, &mut misses);
    }
}

#[test]
fn a_very_long_sequence_matches() {
    const STEPS: usize = 3001;
    let (gpu, mut misses, dims) = (Gpu::new(), Misses::default(), [STEPS, 1, 3]);
    let logits = gpu.shifted::<f32>(shape(&dims), &Host::zeros(&dims));
    let target = CtcTarget {
        labels: &[0],
        steps: STEPS,
    };
    let (mut loss, mut gradient) = (
        gpu.shifted_output(shape(&[1])),
        gpu.shifted_output(logits.shape),
    );
    let (into, view) = (&mut loss.data_mut(), gradient.view_mut());
    gpu.miopen
        .ctc_loss(logits.view(), BLANK, &[target], into, view)
        .unwrap();

    // All paths are equally likely, and each is a run of the label from one step to another.
    let steps = STEPS as f64;
    let paths = steps * (steps + 1.0) / 2.0;
    let expected = Host::from_fn(&[1], |_| steps * 3f64.ln() - paths.ln());
    misses.compare(&loss, &expected, &expected, "loss");
    let expected = Host::from_fn(&dims, |at| {
        let in_run = (at[0] as f64 + 1.0) * (steps - at[0] as f64) / paths;
        1.0 / 3.0 - [in_run, 1.0 - in_run, 0.0][at[2]]
    });
    misses.compare(&gradient, &expected, &expected.map(|_| 1.0), "gradient");
}

/// The loss of one sequence, by carrying each state's probability from step to step.
fn carried_loss(logits: &Host, labels: &[u32]) -> f64 {
    let states = Vec::from_iter(
        labels
            .iter()
            .flat_map(|&label| [BLANK, label])
            .chain([BLANK]),
    );
    let mut paths = vec![0.0; states.len()];
    paths[0] = 1.0;
    for row in logits.data.chunks(logits.dims[2]) {
        let total: f64 = row.iter().map(|logit| logit.exp()).sum();
        for s in (0..states.len()).rev() {
            let skips = s >= 2 && states[s] != states[s - 2];
            let arriving: f64 = paths[s.saturating_sub(1 + usize::from(skips))..=s]
                .iter()
                .sum();
            paths[s] = arriving * row[states[s] as usize].exp() / total;
        }
    }
    -paths[states.len() - 2..].iter().sum::<f64>().ln()
}

#[test]
fn more_classes_and_labels_than_a_block_has_threads_match() {
    let (gpu, dims) = (Gpu::new(), [90, 1, 70]);
    let labels = Vec::from_iter((0..40).map(|i| 2 + i / 2 * 13 % 68));
    let logits = gpu.random::<f32>(shape(&dims));
    let (mut loss, mut gradient) = (gpu.output(shape(&[1])), gpu.output(logits.shape));
    let target = CtcTarget {
        labels: &labels,
        steps: dims[0],
    };
    gpu.miopen
        .ctc_loss(
            logits.view(),
            BLANK,
            &[target],
            &mut loss.buffer,
            gradient.view_mut(),
        )
        .unwrap();
    let expected = Host::from_fn(&[1], |_| carried_loss(&logits.host, &labels));
    loss.assert_within(2e-7, &expected, "loss");
    let gradient = gradient.download();
    for _ in 0..4 {
        let direction = gpu.ordinary(&dims);
        let moved = |step| carried_loss(&logits.host.zip(&direction, |x, d| x + step * d), &labels);
        let slope = (moved(1e-5) - moved(-1e-5)) / 2e-5;
        assert!((gradient.dot(&direction) - slope).abs() < 1e-5, "{slope}");
    }
}

#[test]
fn targets_that_would_lead_the_kernel_astray_are_refused() {
    let gpu = Gpu::new();
    let logits = gpu.random(shape(&[3, 1, 3]));
    let (mut losses, mut gradient) = (gpu.output(shape(&[1])), gpu.output(logits.shape));
    for (blank, labels, steps, text) in [
        (0, &[][..], 0, "labels need 1"),
        (0, &[3], 3, "the label 3"),
        (0, &[u32::MAX], 3, "the label 4294967295"),
        (0, &[1, 0], 3, "the label 0"),
        (0, &[1, 1], 2, "labels need 3"),
        (0, &[1], 0, "labels need 1"),
        (0, &[1], 4, "the input has 3"),
        (3, &[1], 3, "the blank, 3"),
    ] {
        let targets = [CtcTarget { labels, steps }];
        assert_refused(
            gpu.miopen.ctc_loss(
                logits.view(),
                blank,
                &targets,
                &mut losses.buffer,
                gradient.view_mut(),
            ),
            text,
        );
    }
}
