//! What MIOpen gets wrong, in which releases, and what this crate does about it.
//!
//! "Run" means seen with Debian's 7.2.4 on the simulator. "Read" means seen only in AMD's source.
