//! Finds the centres of clusters by k-means, with no `unsafe` and no C++.
//!
//! Each step broadcasts the points against the centres inside a reduction, so that nothing of the size of
//! points × centres × dimensions is ever stored.

use std::error::Error;

use rand::prelude::*;
use rocm::prelude::*;
use rocm::rocarray::reduction::{ArgMax, ArgMin, Sum};
use rocm::rocarray::{Result, Values, mapped};

const POINTS: usize = 6000;
const CLUSTERS: usize = 5;
const DIMENSIONS: usize = 3;

struct Points<'a> {
    gpu: &'a RocArray,
    /// Of the shape `[POINTS, DIMENSIONS]`.
    coordinates: ArrayView<'a, f32>,
}

impl Points<'_> {
    /// The squared distance of each point to each of `centres`, as `[POINTS, centres]`.
    fn distances(&self, centres: &HipSlice<f32>) -> Result<HipSlice<f32>> {
        let centres = ArrayView::new(centres, [centres.len() / DIMENSIONS, DIMENSIONS])?;
        let squares = mapped((self.coordinates.insert_axis(1)?, centres), |x, c| {
            (x - c).pow(2)
        });
        self.gpu.reduce_axis(Sum, squares, 2)
    }

    /// Takes the first point, and then again and again the one that is furthest from all that were taken.
    fn first_centres(&self) -> Result<HipSlice<f32>> {
        let gpu = self.gpu;
        let mut taken = gpu.full(CLUSTERS, 0usize)?;
        let mut nearest = gpu.full(POINTS, f32::INFINITY)?;
        for next in 1..CLUSTERS {
            let latest = gpu.gather(self.coordinates, &taken.slice(next - 1..next))?;
            gpu.update((&mut nearest, &self.distances(&latest)?), |old, new| {
                old.min(new)
            })?;
            gpu.reduce_into(ArgMax, &nearest, taken.slice_mut(next..=next))?;
        }
        gpu.gather(self.coordinates, &taken)
    }

    /// For each point, the index of the nearest centre.
    fn labels(&self, centres: &HipSlice<f32>) -> Result<HipSlice<usize>> {
        let distances = self.distances(centres)?;
        self.gpu
            .reduce_axis(ArgMin, ArrayView::new(&distances, [POINTS, CLUSTERS])?, 1)
    }

    /// Moves each centre to the mean of its points. One that has none stays.
    fn recentre(&self, centres: &mut HipSlice<f32>, labels: &HipSlice<usize>) -> Result<()> {
        let gpu = self.gpu;
        let (clusters, sizes) = (gpu.collect(0..CLUSTERS)?, gpu.bincount(labels, CLUSTERS)?);
        let sums = gpu.reduce_axis(Sum, self.members(labels, &clusters)?, 0)?;
        let shape = [CLUSTERS, DIMENSIONS];
        let operands = (
            ArrayViewMut::new(centres, shape)?,
            ArrayView::new(&sums, shape)?,
            ArrayView::new(&sizes, [CLUSTERS, 1])?,
        );
        gpu.update(operands, |old, sum, size| {
            size.eq(0).select::<f32>(old, sum / size.cast::<f32>())
        })
    }

    /// Each point in the place of its own cluster and zeros in the others, as `[POINTS, CLUSTERS, DIMENSIONS]`.
    fn members<'a>(
        &'a self,
        labels: &'a HipSlice<usize>,
        clusters: &'a HipSlice<usize>,
    ) -> Result<impl Values<Item = f32> + 'a> {
        let operands = (
            self.coordinates.insert_axis(1)?,
            ArrayView::new(labels, [POINTS, 1, 1])?,
            ArrayView::new(clusters, [CLUSTERS, 1])?,
        );
        Ok(mapped(operands, |x, label, cluster| {
            label.eq(cluster).select::<f32>(x, 0.0)
        }))
    }
}

fn main() -> std::result::Result<(), Box<dyn Error>> {
    // Clouds that overlap a little, around these centres.
    let truth: [[f32; DIMENSIONS]; CLUSTERS] = [
        [0., 0., 0.],
        [6., 0., 1.],
        [0., 7., -1.],
        [-5., -4., 2.],
        [3., 3., 8.],
    ];
    let mut random = StdRng::seed_from_u64(1);
    let mut noise = || (0..4).map(|_| random.random_range(-1.0..1.0)).sum::<f32>();
    let cloud = Vec::from_iter(
        (0..POINTS).flat_map(|point| truth[point % CLUSTERS].map(|at| at + noise())),
    );

    let stream = HipContext::new(0)?.new_stream()?;
    let (gpu, cloud) = (&RocArray::new(stream.clone()), stream.clone_htod(&cloud)?);
    let points = Points {
        gpu,
        coordinates: ArrayView::new(&cloud, [POINTS, DIMENSIONS])?,
    };

    let mut centres = points.first_centres()?;
    let mut labels = points.labels(&centres)?;
    for step in 1..=100 {
        points.recentre(&mut centres, &labels)?;
        let before = std::mem::replace(&mut labels, points.labels(&centres)?);
        let moved = gpu.sum(mapped((&before, &labels), |a, b| a.ne(b).cast::<u32>()))?;
        println!("step {step}: {moved} points changed their cluster");
        if moved == 0 {
            break;
        }
    }

    let centres = stream.clone_dtoh(&centres)?;
    for wanted in truth {
        let is_near = |found: &&[f32]| found.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 0.15);
        let found = centres
            .chunks(DIMENSIONS)
            .find(is_near)
            .ok_or("a cluster was not found")?;
        println!("{wanted:>4.1?} was found at {found:>5.2?}");
    }
    Ok(())
}
