//! The sizes of the network, its data, and its parameters on the host.

use rand::RngExt;
use rand::rngs::StdRng;

pub(crate) const BATCH: usize = 8;
/// The height and width of an image.
pub(crate) const SIDE: usize = 6;
pub(crate) const FILTERS: usize = 4;
/// The height and width of a filter.
pub(crate) const TAPS: usize = 3;
/// The height and width after pooling by two.
pub(crate) const POOLED: usize = SIDE / 2;
/// Horizontal, vertical and diagonal.
pub(crate) const CLASSES: usize = 3;

pub(crate) struct Batch {
    pub(crate) images: Vec<f32>,
    pub(crate) labels: Vec<usize>,
}

impl Batch {
    pub(crate) fn random(rng: &mut StdRng) -> Self {
        let labels = Vec::from_iter((0..BATCH).map(|_| rng.random_range(0..CLASSES)));
        let mut images = noise(rng, BATCH * SIDE * SIDE, 0.2);
        for (image, &label) in images.chunks_mut(SIDE * SIDE).zip(&labels) {
            let offset = rng.random_range(0..SIDE);
            for i in 0..SIDE {
                let (row, column) = [(offset, i), (i, offset), (i, (i + offset) % SIDE)][label];
                image[row * SIDE + column] += 1.0;
            }
        }
        Self { images, labels }
    }

    /// The mean cross-entropy.
    pub(crate) fn loss(&self, log_probabilities: &[f32]) -> f64 {
        self.mean(log_probabilities, |row, label| -f64::from(row[label]))
    }

    pub(crate) fn accuracy(&self, log_probabilities: &[f32]) -> f64 {
        self.mean(log_probabilities, |row, label| {
            row.iter().all(|&other| other <= row[label]).into()
        })
    }

    /// The gradient of the loss with respect to the log-probabilities.
    pub(crate) fn loss_gradient(&self) -> Vec<f32> {
        let mut gradient = vec![0.0; BATCH * CLASSES];
        for (row, &label) in gradient.chunks_mut(CLASSES).zip(&self.labels) {
            row[label] = -1.0 / BATCH as f32;
        }
        gradient
    }

    fn mean(&self, rows: &[f32], score: impl Fn(&[f32], usize) -> f64) -> f64 {
        let scores = rows.chunks(CLASSES).zip(&self.labels);
        scores.map(|(row, &label)| score(row, label)).sum::<f64>() / BATCH as f64
    }
}

/// The filters, their biases, and the weights of the classifier.
#[derive(Clone)]
pub(crate) struct Parameters<T>(pub(crate) [Vec<T>; 3]);

impl Parameters<f32> {
    pub(crate) fn random(rng: &mut StdRng) -> Self {
        Self([
            noise(rng, FILTERS * TAPS * TAPS, 0.5),
            noise(rng, FILTERS, 0.1),
            noise(rng, CLASSES * FILTERS * POOLED * POOLED, 0.2),
        ])
    }

    pub(crate) fn widen(self) -> Parameters<f64> {
        Parameters(
            self.0
                .map(|values| values.into_iter().map(f64::from).collect()),
        )
    }
}

impl Parameters<f64> {
    /// The Euclidean distance.
    pub(crate) fn distance(&self, other: &Self) -> f64 {
        let pairs = self.0.iter().flatten().zip(other.0.iter().flatten());
        pairs.map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
    }
}

fn noise(rng: &mut StdRng, len: usize, most: f32) -> Vec<f32> {
    (0..len).map(|_| rng.random_range(-most..most)).collect()
}
