//! Tensors on the host, for the references.

/// A row-major tensor.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Host {
    pub(crate) dims: Vec<usize>,
    pub(crate) data: Vec<f64>,
}

/// Every index of `dims`, in row-major order.
pub(crate) fn indices(dims: &[usize]) -> impl Iterator<Item = Vec<usize>> + use<> {
    let dims = dims.to_vec();
    (0..dims.iter().product()).map(move |mut rest: usize| {
        let mut index = dims.clone();
        for len in index.iter_mut().rev() {
            (*len, rest) = (rest % *len, rest / *len);
        }
        index
    })
}

impl Host {
    pub(crate) fn from_fn(dims: &[usize], mut element: impl FnMut(&[usize]) -> f64) -> Self {
        let data = indices(dims).map(|index| element(&index)).collect();
        Self {
            dims: dims.to_vec(),
            data,
        }
    }

    pub(crate) fn zeros(dims: &[usize]) -> Self {
        Self {
            dims: dims.to_vec(),
            data: vec![0.0; dims.iter().product()],
        }
    }

    /// Dimensions of 1 broadcast.
    pub(crate) fn offset(&self, index: &[usize]) -> usize {
        let axes = self.dims.iter().zip(index);
        axes.fold(0, |offset, (&len, &i)| {
            offset * len + if len == 1 { 0 } else { i }
        })
    }

    pub(crate) fn at(&self, index: &[usize]) -> f64 {
        self.data[self.offset(index)]
    }

    pub(crate) fn map(&self, function: impl Fn(f64) -> f64) -> Self {
        Self {
            dims: self.dims.clone(),
            data: self.data.iter().map(|&x| function(x)).collect(),
        }
    }

    pub(crate) fn zip(&self, other: &Self, function: impl Fn(f64, f64) -> f64) -> Self {
        Self::from_fn(&self.dims, |index| {
            function(self.at(index), other.at(index))
        })
    }

    /// Folds the elements that broadcast from each element of a tensor of `dims`.
    pub(crate) fn fold(&self, dims: &[usize], function: impl Fn(&[f64]) -> f64) -> Self {
        let mut folded = Self::zeros(dims);
        let mut groups = vec![Vec::new(); folded.data.len()];
        for (index, &value) in indices(&self.dims).zip(&self.data) {
            groups[folded.offset(&index)].push(value);
        }
        folded.data = groups.iter().map(|group| function(group)).collect();
        folded
    }

    pub(crate) fn dot(&self, other: &Self) -> f64 {
        assert_eq!(self.dims, other.dims);
        self.data.iter().zip(&other.data).map(|(a, b)| a * b).sum()
    }

    /// The gradient of `loss` here, by central differences.
    pub(crate) fn gradient(&self, loss: impl Fn(&Self) -> f64) -> Self {
        const STEP: f64 = 1e-6;
        let mut moved = self.clone();
        let slope = |i: usize| {
            let [above, below] = [STEP, -STEP].map(|step| {
                moved.data[i] = self.data[i] + step;
                loss(&moved)
            });
            moved.data[i] = self.data[i];
            (above - below) / (2.0 * STEP)
        };
        Self {
            dims: self.dims.clone(),
            data: (0..self.data.len()).map(slope).collect(),
        }
    }
}

pub(crate) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub(crate) fn max(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

pub(crate) fn log_softmax(x: &Host, axis: usize) -> Host {
    let mut dims = x.dims.clone();
    dims[axis] = 1;
    let totals = x.fold(&dims, |row| row.iter().map(|x| x.exp()).sum::<f64>().ln());
    x.zip(&totals, |x, total| x - total)
}
