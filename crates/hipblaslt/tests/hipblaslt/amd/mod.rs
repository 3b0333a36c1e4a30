//! What holds for AMD's library and kernels in particular, or needs the simulator.

mod behaviour;
mod bounds;
mod hard;
mod kernels;
mod long;
