//! The filters that the program has, and the callbacks that fit them to a new dataset.

use std::cell::RefCell;
use std::rc::Rc;

use h5keel_format::filter::foreign::{Class, Prelude};
use h5keel_format::filter::{Filter, Pipeline, PluginSettings, Registry};

use super::release::{program_release, stock_plugin_directory};
use super::types::*;
use super::{ApiError, Library, Major, Minor, Result, State};

const ENCODE_ENABLED: c_uint = 1;
const DECODE_ENABLED: c_uint = 2;

/// Made on first use, so that a program can set the plugin path in its environment until then.
#[derive(Default)]
struct Filters(RefCell<Option<Rc<Registry>>>);

impl State for Filters {
    fn reset(&self) {
        self.0.take();
    }
}

pub fn filter_registry(lib: &Library) -> Rc<Registry> {
    // This is settled first: a plugin may bring in a stock library, which says nothing of the program.
    program_release();
    lib.state::<Filters>()
        .0
        .borrow_mut()
        .get_or_insert_with(|| Registry::new(PluginSettings::from_environment_or(stock_plugin_directory())).into())
        .clone()
}

/// Checks an `H5Z_filter_t`.
pub fn filter_id(id: c_int) -> Result<u16> {
    id.try_into().map_err(|_| {
        ApiError::refused(
            Major::ARGS,
            Minor::BADVALUE,
            format!("invalid filter identifier: {id} is not from 0 to 65535"),
        )
    })
}

/// The `H5Z_FILTER_CONFIG_*` bits of a filter, if it is available.
pub fn filter_config(lib: &Library, id: u16) -> Option<c_uint> {
    let abilities = filter_registry(lib).abilities(id)?;
    Some(c_uint::from(abilities.encodes) * ENCODE_ENABLED + c_uint::from(abilities.decodes) * DECODE_ENABLED)
}

/// The `can_apply` and `set_local` callbacks that a new dataset's filters have.
pub struct Preludes(Vec<(Filter, Rc<Class>)>);

impl Preludes {
    /// `None` if there are none, which spares the caller making identifiers for them.
    pub fn find(lib: &Library, pipeline: &Pipeline) -> Option<Self> {
        if pipeline.is_empty() {
            return None;
        }
        let registry = filter_registry(lib);
        let classes = pipeline.0.iter().filter_map(|filter| Some((filter.clone(), registry.class(filter.id)?)));
        let found: Vec<_> = classes.filter(|(_, class)| class.can_apply.or(class.set_local).is_some()).collect();
        (!found.is_empty()).then_some(Self(found))
    }

    /// Runs every `can_apply` and then every `set_local`. The callbacks edit the pipeline in `dcpl`, so that is a
    /// copy of the program's list, from which the dataset is then created. `chunk_space` has the shape of a chunk.
    pub fn run(&self, dcpl: hid_t, datatype: hid_t, chunk_space: hid_t) -> Result<()> {
        let call = |what, prelude: Option<Prelude>| {
            // SAFETY: the contract of `H5Zregister`.
            ApiError::check_callback(what, prelude.map_or(1, |prelude| unsafe { prelude(dcpl, datatype, chunk_space) }))
        };
        for (filter, class) in &self.0 {
            if call("can_apply", class.can_apply)? == 0 && !filter.is_optional() {
                return Err(filter.unsuitable("this dataset, as its can_apply callback says").into());
            }
        }
        self.0.iter().try_for_each(|(_, class)| call("set_local", class.set_local).map(drop))
    }
}

#[cfg(test)]
mod tests {
    use h5keel_format::filter::foreign::Function;

    use super::*;

    /// `H5Z_class1_t`.
    #[repr(C)]
    struct OldClass(c_int, *const c_char, Prelude, Prelude, Function);

    // Each callback answers with one of its arguments, so the test can steer it.
    extern "C" fn can_apply(_: hid_t, datatype: hid_t, _: hid_t) -> htri_t {
        datatype as htri_t
    }

    extern "C" fn set_local(dcpl: hid_t, _: hid_t, _: hid_t) -> herr_t {
        dcpl as herr_t
    }

    extern "C" fn refuse(_: c_uint, _: usize, _: *const c_uint, _: usize, _: *mut usize, _: *mut *mut c_void) -> usize {
        0
    }

    #[test]
    fn only_a_mandatory_filter_must_apply_but_no_callback_may_fail() {
        let lib = Library::default();
        let class = OldClass(300, std::ptr::null(), can_apply, set_local, refuse);
        // SAFETY: `class` has the layout and the functions of a filter class.
        filter_registry(&lib).register(unsafe { Class::from_c((&raw const class).cast()) }.unwrap());
        let find = |id, flags| Preludes::find(&lib, &Pipeline(vec![Filter::new(id, flags, &[])]));
        assert!(find(Filter::DEFLATE, 0).is_none());
        let passes = |flags, applies, sets| find(300, flags).unwrap().run(sets, applies, 0).is_ok();
        assert!(passes(0, 1, 0) && passes(Filter::OPTIONAL, 0, 0));
        assert!(!passes(0, 0, 0) && !passes(Filter::OPTIONAL, -1, 0) && !passes(Filter::OPTIONAL, 1, -1));
    }
}
