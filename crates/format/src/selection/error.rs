//! Why a selection cannot be made or used.

pub(super) type Result<T> = std::result::Result<T, SelectionError>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SelectionError {
    #[error("the selection has rank {selection}, but the extent has rank {extent}")]
    Rank { selection: usize, extent: usize },
    #[error("the selection reaches index {index} of dimension {dimension}, whose size is {size}")]
    Outside { dimension: usize, index: u64, size: u64 },
    #[error("in the shape of its own dataspace the selection reaches element {place}, but there are only {size}")]
    PastEnd { place: u64, size: u64 },
    #[error("the offset moves the selection to index {index} of dimension {dimension}")]
    Offset { dimension: usize, index: i128 },
    #[error("the file selection has {file} elements, but the memory selection has {memory}")]
    Counts { file: u64, memory: u64 },
    #[error("the source selection has {from} elements, but the destination has {to}")]
    Projection { from: u64, to: u64 },
    #[error("in the memory dataspace, {0}")]
    Memory(Box<SelectionError>),
    #[error("the stride of dimension {dimension} is zero")]
    ZeroStride { dimension: usize },
    #[error("blocks of {block} overlap at a stride of {stride} in dimension {dimension}")]
    Overlap { dimension: usize, block: u64, stride: u64 },
    #[error("{0} does not fit in 64 bits")]
    Overflow(&'static str),
    #[error("a scalar or null dataspace has no coordinates to select by")]
    NoCoordinates,
    #[error("hyperslabs cannot be combined with a point selection")]
    PointsWithHyperslab,
    #[error("only one count or block of a hyperslab can be unlimited")]
    TwiceUnlimited,
    #[error("this cannot be done with an unlimited selection")]
    Unlimited,
    #[error("the combined hyperslabs interleave in more than {limit} irregular pieces")]
    TooIrregular { limit: u64 },
}
