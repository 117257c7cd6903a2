//! The releases of HDF5 that h5keel stands in for, and the values that differ between them.

use crate::capi::Kind;
use crate::capi::types::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    V1_10,
    V1_12,
    V1_14,
    V2,
}

/// Major, minor and release numbers.
pub type Version = [c_uint; 3];

impl Release {
    /// The C, high-level, Fortran and C++ libraries of one release all have numbers in the same range.
    pub fn of_library(path: &str) -> Option<Self> {
        let (_, numbers) = path.rsplit('/').next()?.strip_prefix("libhdf5")?.split_once(".so.")?;
        match numbers.split('.').next()?.parse::<u32>().ok()? {
            100..200 => Some(Self::V1_10),
            200..300 => Some(Self::V1_12),
            300..320 => Some(Self::V1_14),
            320.. => Some(Self::V2),
            _ => None,
        }
    }

    pub fn newest_version(self) -> Version {
        match self {
            Self::V1_10 => [1, 10, 11],
            Self::V1_12 => [1, 12, 3],
            Self::V1_14 => [1, 14, 6],
            Self::V2 => [2, 2, 0],
        }
    }

    /// `H5F_LIBVER_LATEST`.
    pub fn latest_format(self) -> c_int {
        self as c_int + 2
    }

    /// The `H5I_type_t` of `kind`, or -1 if this release has none.
    pub fn kind_to_c(self, kind: Kind) -> c_int {
        match (self, kind) {
            _ if kind >= Kind::FIRST_USER => kind.number(),
            (Self::V1_10, _) => KINDS_OF_1_10.iter().position(|&old| old == Some(kind)).map_or(-1, |i| i as c_int + 1),
            _ => kind.number(),
        }
    }

    pub fn kind_from_c(self, number: c_int) -> Option<Kind> {
        let kind = Kind::new(number)?;
        if self == Self::V1_10 && kind < Kind::FIRST_USER {
            *KINDS_OF_1_10.get(number as usize - 1)?
        } else {
            Some(kind)
        }
    }
}

/// From 1 up. The gap is `H5I_REFERENCE`, which never had identifiers.
const KINDS_OF_1_10: [Option<Kind>; 13] = [
    Some(Kind::FILE),
    Some(Kind::GROUP),
    Some(Kind::DATATYPE),
    Some(Kind::DATASPACE),
    Some(Kind::DATASET),
    Some(Kind::ATTRIBUTE),
    None,
    Some(Kind::DRIVER),
    Some(Kind::PROPERTY_CLASS),
    Some(Kind::PROPERTY_LIST),
    Some(Kind::ERROR_CLASS),
    Some(Kind::ERROR_MESSAGE),
    Some(Kind::ERROR_STACK),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_name_gives_the_release() {
        for (path, expected) in [
            ("/usr/lib/libhdf5_mpich.so.103", Some(Release::V1_10)),
            ("libhdf5_hl.so.200.1.0", Some(Release::V1_12)),
            ("h5py.libs/libhdf5-0d1e2f3a.so.310.5.1", Some(Release::V1_14)),
            ("libhdf5.so.320", Some(Release::V2)),
            ("libhdf5.so", None),
            ("/libhdf5.so.103/libc.so.6", None),
        ] {
            assert_eq!(Release::of_library(path), expected, "{path}");
        }
    }

    #[test]
    fn identifier_types_shift_after_1_10() {
        assert_eq!(Release::V1_10.kind_to_c(Kind::ATTRIBUTE), 6);
        assert_eq!(Release::V1_10.kind_from_c(10), Some(Kind::PROPERTY_LIST));
        assert_eq!(Release::V1_12.kind_to_c(Kind::ATTRIBUTE), 7);
    }
}
