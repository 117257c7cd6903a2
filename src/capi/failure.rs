//! The outermost error record of a call, as stock HDF5 words it. h5py picks its exception by the codes.

use h5keel_engine::error::Error;

use super::release::{Release, release};
use super::{ApiError, Library, Major, Minor, Reply, Result, api_call};

#[derive(Clone, Copy)]
pub struct Failure {
    major: Major,
    minor: Minor,
    /// Before HDF5 1.14.
    former: Minor,
    text: &'static str,
}

impl Failure {
    /// `text` is that of HDF5 2.x. Releases without `_async` calls do not say "synchronously".
    pub const fn new(major: Major, minor: Minor, text: &'static str) -> Self {
        Self { major, minor, former: minor, text }
    }

    pub const fn formerly(self, former: Minor) -> Self {
        Self { former, ..self }
    }

    /// [`api_call`], with this record above any failure.
    #[inline]
    #[track_caller]
    pub fn call<T: Reply>(self, name: &'static str, body: impl FnOnce(&Library) -> Result<T>) -> T::C {
        api_call(name, |lib| body(lib).map_err(|cause| self.above(cause)))
    }

    #[cold]
    fn above(self, cause: ApiError) -> ApiError {
        let is_recent = release() >= Release::V1_14;
        // Stock checks arguments in the export itself, unless it shares that with an `_async` one.
        let wraps_arguments = is_recent && self.text.contains("synchronous");
        let (major, minor, text) = match &cause {
            ApiError::Library(error) if matches!(**error, Error::TooManyLinks(_)) => {
                (Major::LINK, Minor::TRAVERSE, "special link traversal failed".into())
            }
            ApiError::Library(_) if !is_recent => (self.major, self.former, self.former_text().into()),
            ApiError::Library(_) => (self.major, self.minor, self.text.into()),
            _ if cause.codes(self.major).0 == Major::ARGS && !wraps_arguments => return cause,
            _ if is_recent => (self.major, self.minor, self.text.into()),
            _ => (self.major, self.former, self.former_text().into()),
        };
        ApiError::While { major, minor, text, cause: Box::new(cause) }
    }

    fn former_text(self) -> String {
        self.text.split(' ').filter(|word| !word.starts_with("synchronous")).collect::<Vec<_>>().join(" ")
    }
}
