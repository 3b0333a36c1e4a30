//! The same network on the CPU, in `f64`. Its gradients are finite differences, so it shares no
//! reasoning with the backward passes that it checks.

use crate::data::{BATCH, Batch, FILTERS, POOLED, Parameters, SIDE, TAPS};

const NUDGE: f64 = 1e-7;

/// Takes one step of gradient descent, and returns the loss from before it.
pub(crate) fn step(parameters: &mut Parameters<f64>, batch: &Batch, rate: f64) -> f64 {
    let before = parameters.clone();
    for (tensor, values) in parameters.0.iter_mut().enumerate() {
        for (index, value) in values.iter_mut().enumerate() {
            let [above, below] = [NUDGE, -NUDGE].map(|nudge| {
                let mut nudged = before.clone();
                nudged.0[tensor][index] += nudge;
                loss(&nudged, batch)
            });
            *value -= rate * (above - below) / (2.0 * NUDGE);
        }
    }
    loss(&before, batch)
}

fn loss(Parameters([filters, bias, weights]): &Parameters<f64>, batch: &Batch) -> f64 {
    let mut total = 0.0;
    for (image, &label) in batch.images.chunks(SIDE * SIDE).zip(&batch.labels) {
        // Starting the maxima at zero is the ReLU.
        let mut pooled = [0.0f64; FILTERS * POOLED * POOLED];
        for (channel, filter) in filters.chunks(TAPS * TAPS).enumerate() {
            for pixel in 0..SIDE * SIDE {
                let (row, column) = (pixel / SIDE, pixel % SIDE);
                let most = &mut pooled[(channel * POOLED + row / 2) * POOLED + column / 2];
                *most = most.max(bias[channel] + correlate(image, filter, row, column));
            }
        }
        let dot = |row: &[f64]| row.iter().zip(&pooled).map(|(w, x)| w * x).sum::<f64>();
        let logits = Vec::from_iter(weights.chunks(pooled.len()).map(dot));
        total += logits.iter().map(|logit| logit.exp()).sum::<f64>().ln() - logits[label];
    }
    total / BATCH as f64
}

fn correlate(image: &[f32], filter: &[f64], row: usize, column: usize) -> f64 {
    let inside = |padded: usize| padded.checked_sub(TAPS / 2).filter(|&i| i < SIDE);
    let product = |(tap, weight): (usize, &f64)| {
        let pixel = inside(row + tap / TAPS)? * SIDE + inside(column + tap % TAPS)?;
        Some(weight * f64::from(image[pixel]))
    };
    filter.iter().enumerate().filter_map(product).sum()
}
