//! Runs the samples of the README and the manual as doc tests.

#[cfg(doctest)]
mod pages {
    #[doc = include_str!("../../../../README.md")]
    struct Readme;

    #[doc = include_str!("../../../../docs/guide.md")]
    struct Guide;

    #[doc = include_str!("../../../../docs/memory.md")]
    struct Memory;

    #[doc = include_str!("../../../../docs/sharing.md")]
    struct Sharing;

    #[doc = include_str!("../../../../docs/porting.md")]
    struct Porting;
}
