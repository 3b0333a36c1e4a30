use miopen::CtcTarget;

use crate::host::{Host, indices, log_softmax};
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

#[test]
fn targets_that_would_lead_the_kernel_astray_are_refused() {
    let gpu = Gpu::new();
    let logits = gpu.random(shape(&[3, 1, 3]));
    let (mut losses, mut gradient) = (gpu.output(shape(&[1])), gpu.output(logits.shape));
    for (blank, labels, steps, text) in [
        (0, &[][..], 3, "no labels"),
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
