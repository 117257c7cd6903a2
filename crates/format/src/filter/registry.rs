//! Which filters are at hand.

use std::cell::{OnceCell, RefCell};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::foreign::Class;
use super::{plugin, szip};
use crate::pipeline::Filter;

/// The built-in filters, those that the program registered, and plugins.
///
/// Filters and plugins may call back into the library, so every method takes `&self` and holds no
/// borrow while foreign code runs. The default registry loads no plugins.
#[derive(Debug, Default)]
pub struct Registry {
    classes: RefCell<FxHashMap<u16, Rc<Class>>>,
    plugins: RefCell<PluginSettings>,
    /// What the plugin path has been searched for in vain.
    absent: RefCell<FxHashSet<u16>>,
    szip: OnceCell<Option<Rc<szip::Library>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abilities {
    pub encodes: bool,
    pub decodes: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PluginSettings {
    pub directories: Vec<PathBuf>,
    /// The kinds of plugin that may be loaded, as `H5PLset_loading_state` takes them.
    pub kinds: u32,
    /// The environment forbids all plugins, whatever the program asks.
    pub forbidden: bool,
}

impl PluginSettings {
    const FILTERS: u32 = 1;
    const ALL_KINDS: u32 = 0xffff;
    const DEFAULT_PATH: &str = "/usr/local/hdf5/lib/plugin";

    /// What `HDF5_PLUGIN_PATH` and `HDF5_PLUGIN_PRELOAD` ask for.
    pub fn from_environment() -> Self {
        Self::from_environment_or(None)
    }

    /// The same, with `directory` in place of HDF5's usual one if the environment names none.
    pub fn from_environment_or(directory: Option<PathBuf>) -> Self {
        let path = std::env::var_os("HDF5_PLUGIN_PATH").or(directory.map(PathBuf::into_os_string));
        let directories = std::env::split_paths(path.as_deref().unwrap_or(OsStr::new(Self::DEFAULT_PATH)));
        let forbidden = std::env::var_os("HDF5_PLUGIN_PRELOAD").is_some_and(|value| value == "::");
        Self {
            directories: directories.filter(|directory| !directory.as_os_str().is_empty()).collect(),
            kinds: if forbidden { 0 } else { Self::ALL_KINDS },
            forbidden,
        }
    }
}

impl Registry {
    pub fn new(plugins: PluginSettings) -> Self {
        Self { plugins: plugins.into(), ..Self::default() }
    }

    /// Replaces any filter with the same identifier.
    pub fn register(&self, class: Class) {
        self.classes.borrow_mut().insert(class.id, Rc::new(class));
    }

    /// Whether a [`Codec`](super::Codec) holds this filter.
    pub fn is_in_use(&self, id: u16) -> bool {
        self.classes.borrow().get(&id).is_some_and(|class| Rc::strong_count(class) > 1)
    }

    /// Whether there was such a filter. A [`Codec`](super::Codec) that already has it keeps it.
    pub fn unregister(&self, id: u16) -> bool {
        self.classes.borrow_mut().remove(&id).is_some()
    }

    /// Loads a plugin if need be.
    pub fn is_available(&self, id: u16) -> bool {
        self.abilities(id).is_some()
    }

    /// Loads a plugin if need be.
    pub fn abilities(&self, id: u16) -> Option<Abilities> {
        match id {
            Filter::SZIP => self.szip().map(|library| Abilities { encodes: library.encodes, decodes: true }),
            Filter::DEFLATE..=Filter::SCALE_OFFSET => Some(Abilities { encodes: true, decodes: true }),
            _ => self.class(id).map(|class| Abilities { encodes: class.encodes, decodes: class.decodes }),
        }
    }

    /// The name of a filter that is built in or already registered.
    pub fn name(&self, id: u16) -> Option<Vec<u8>> {
        Filter::builtin_name(id).map(Into::into).or_else(|| Some(self.registered(id)?.name.clone()))
    }

    /// A filter in C, without a search for plugins.
    pub fn registered(&self, id: u16) -> Option<Rc<Class>> {
        self.classes.borrow().get(&id).cloned()
    }

    /// A filter in C, from a plugin if it is not registered.
    pub fn class(&self, id: u16) -> Option<Rc<Class>> {
        self.registered(id).or_else(|| {
            if id < Filter::RESERVED || self.absent.borrow().contains(&id) {
                return None;
            }
            let PluginSettings { directories, kinds, forbidden } = self.plugin_settings();
            let is_allowed = kinds & PluginSettings::FILTERS != 0 && !forbidden;
            match is_allowed.then(|| plugin::find(&directories, id)).flatten() {
                Some(class) => self.register(class),
                None => _ = self.absent.borrow_mut().insert(id),
            }
            self.registered(id)
        })
    }

    pub fn plugin_settings(&self) -> PluginSettings {
        self.plugins.borrow().clone()
    }

    pub fn set_plugin_settings(&self, settings: PluginSettings) {
        self.plugins.replace(settings);
        self.absent.borrow_mut().clear();
    }

    pub(super) fn szip(&self) -> Option<Rc<szip::Library>> {
        self.szip.get_or_init(|| szip::Library::load().map(Rc::new)).clone()
    }
}
