//! `require`: which file a name means. It never looks in the working directory.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use mlua::chunk::ChunkMode;
use mlua::{Error, Lua, Table, Value};

use crate::base::files;
use crate::script::data::Layer;
use crate::script::embedded;
use crate::script::problem::unknown;
use crate::script::sources::Sources;

/// Where a state finds its files. A plugin has only its own folder.
#[derive(Default)]
pub struct Folders {
    pub user: Option<PathBuf>,
    /// A trusted project's `.dtui`. Only the project's own files can require from it.
    pub project: Option<PathBuf>,
    pub plugin: Option<(String, PathBuf)>,
}

pub struct Place {
    /// What messages call the file.
    pub name: String,
    pub layer: Layer,
    code: Code,
}

enum Code {
    Embedded(&'static embedded::File),
    File(PathBuf),
}

pub struct Modules {
    folders: Folders,
    sources: Arc<Sources>,
    /// By file. `None` while the file runs.
    loaded: RefCell<HashMap<String, Option<Value>>>,
    /// The file that returned each table.
    files: RefCell<HashMap<*const c_void, String>>,
    project_globals: OnceCell<Table>,
}

impl Modules {
    pub(super) fn install(lua: &Lua, folders: Folders, sources: Arc<Sources>) -> mlua::Result<Rc<Self>> {
        let (loaded, files, project_globals) = Default::default();
        let modules = Rc::new(Self { folders, sources, loaded, files, project_globals });
        let require = |project| {
            let modules = modules.clone();
            lua.create_function(move |lua, name: String| modules.require(lua, &name, project))
        };
        lua.globals().set("require", require(false)?)?;
        if modules.folders.project.is_some() {
            let globals = lua.create_table_from([("require", require(true)?)])?;
            globals.set_metatable(Some(lua.create_table_from([("__index", lua.globals())])?))?;
            modules.project_globals.get_or_init(|| globals);
        }
        Ok(modules)
    }

    /// The folders to look in, the one that wins first.
    fn roots(&self, project: bool) -> impl Iterator<Item = (Layer, &str, &Path)> {
        let Folders { user, project: folder, plugin } = &self.folders;
        let project = folder.as_deref().filter(|_| project).map(|root| (Layer::Project, ".dtui", root));
        let plugin = plugin.as_ref().map(|(name, root)| (Layer::Plugin, name.as_str(), root.as_path()));
        project.into_iter().chain(user.as_deref().map(|root| (Layer::User, "", root))).chain(plugin)
    }

    fn under(&self, (layer, shown, root): (Layer, &str, &Path), relative: &str) -> Option<Place> {
        let code = Code::File(self.sources.find(root, relative)?);
        Some(Place { name: Path::new(shown).join(relative).display().to_string(), layer, code })
    }

    fn embedded(path: &str) -> Option<Place> {
        let code = Code::Embedded(embedded::find(path)?);
        Some(Place { name: format!("{}{path}", embedded::PREFIX), layer: Layer::Stock, code })
    }

    /// The `init.lua` of the user, the project or the plugin.
    pub fn init(&self, layer: Layer) -> Option<Place> {
        self.under(self.roots(true).find(|root| root.0 == layer)?, "init.lua")
    }

    /// A file such as `themes/paper.lua`, from the last layer that has one.
    pub fn find(&self, path: &str, project: bool) -> Option<Place> {
        self.roots(project).find_map(|root| self.under(root, path)).or_else(|| Self::embedded(path))
    }

    /// The names of the Lua files in `folder`, through all layers.
    pub fn names(&self, folder: &str) -> BTreeSet<String> {
        let mut names: BTreeSet<_> = embedded::names(folder).map(String::from).collect();
        for path in self.roots(true).filter_map(|(.., root)| self.sources.find(root, folder)) {
            names.extend(
                self.sources.list(&path).iter().filter_map(|name| Some(name.strip_suffix(".lua")?.into())),
            );
        }
        names
    }

    pub fn require(&self, lua: &Lua, name: &str, project: bool) -> mlua::Result<Value> {
        self.run(lua, &self.locate(name, project).ok_or_else(|| Error::runtime(self.missing(name)))?)
    }

    fn locate(&self, name: &str, project: bool) -> Option<Place> {
        let path = name.replace('.', "/");
        if let Some(library) = path.strip_prefix("dtui/") {
            return Self::embedded(&format!("runtime/dtui/{library}.lua")).filter(|_| !library.contains('/'));
        }
        let files = module_files(&path);
        self.own(&files, project).or_else(|| {
            files.iter().filter(|_| self.folders.plugin.is_none()).find_map(|file| Self::embedded(file))
        })
    }

    /// The first of `files` that is in one of the folders.
    fn own(&self, files: &[String], project: bool) -> Option<Place> {
        // The `init.lua` at the top of a folder is a layer, and no module.
        let files = || files.iter().filter(|file| *file != "init.lua");
        self.roots(project).find_map(|root| files().find_map(|file| self.under(root, file)))
    }

    /// Whether the user has a file that takes the place of the stock module `name`.
    pub(super) fn is_replaced(&self, name: &str) -> bool {
        !name.starts_with("dtui.") && self.own(&module_files(&name.replace('.', "/")), false).is_some()
    }

    fn missing(&self, name: &str) -> String {
        let folder = name.rsplit_once('.').map_or(String::new(), |(folder, _)| format!("{folder}."));
        let path = folder.replace('.', "/");
        let beside = [path.clone(), format!("lua/{path}")].map(|path| self.names(path.trim_end_matches('/')));
        let known: Vec<_> = beside.iter().flatten().map(|file| format!("{folder}{file}")).collect();
        let near = crate::base::fuzzy::nearest(name, known.iter().map(String::as_str).chain(["dtui.ui"]));
        unknown("module", name, near)
    }

    /// What the file returns. It runs only the first time.
    pub(super) fn run(&self, lua: &Lua, place: &Place) -> mlua::Result<Value> {
        if let Some(loaded) = self.loaded.borrow().get(&place.name) {
            return loaded.clone().ok_or_else(|| Error::runtime(format!("{} requires itself", place.name)));
        }
        self.loaded.borrow_mut().insert(place.name.clone(), None);
        let result = self.compile(lua, place).and_then(|chunk| chunk.call::<Value>(()));
        match &result {
            Ok(value) => {
                self.files.borrow_mut().entry(value.to_pointer()).or_insert_with(|| place.name.clone());
                self.loaded.borrow_mut().insert(place.name.clone(), Some(value.clone()))
            }
            Err(_) => self.loaded.borrow_mut().remove(&place.name),
        };
        result
    }

    fn compile(&self, lua: &Lua, place: &Place) -> mlua::Result<mlua::Function> {
        let text = match &place.code {
            Code::Embedded(file) => {
                return lua.load(file.bytecode()).set_mode(ChunkMode::Binary).into_function();
            }
            Code::File(path) => self
                .text(path, place.layer)
                .map_err(|why| Error::runtime(format!("cannot read {}: {why}", place.name)))?,
        };
        let chunk = lua.load(text).set_name(format!("@{}", place.name)).set_mode(ChunkMode::Text);
        match self.project_globals.get().filter(|_| place.layer == Layer::Project) {
            Some(globals) => chunk.set_environment(globals.clone()).into_function(),
            None => chunk.into_function(),
        }
    }

    fn text(&self, path: &Path, layer: Layer) -> Result<String, String> {
        if let Some((_, root)) = &self.folders.plugin
            && let (Ok(real), Ok(root)) = (path.canonicalize(), root.canonicalize())
            && !real.starts_with(root)
        {
            return Err("it links to a file outside the plugin's folder".into());
        }
        let content = match layer {
            // It is loaded only while it is as the user trusted it.
            Layer::Project => self.sources.read(path),
            _ => self.sources.read_trusted(path),
        };
        Ok(files::decode(&content?.ok_or("it is gone")?))
    }

    /// Whether the file has nothing but comments, which is a config that changes nothing.
    pub(super) fn is_blank(&self, lua: &Lua, place: &Place) -> bool {
        // No statement can stand inside parentheses.
        let blank = |text: String| lua.load(format!("return ({text}\n0)")).into_function().is_ok();
        matches!(&place.code, Code::File(path) if self.text(path, place.layer).is_ok_and(blank))
    }

    /// The file that returned `table`, if one did.
    pub(super) fn file_of(&self, table: &Table) -> Option<String> {
        self.files.borrow().get(&table.to_pointer()).cloned()
    }
}

/// Where in a folder the module at `path` may be, in the order of looking.
fn module_files(path: &str) -> [String; 3] {
    [["lua/", path, ".lua"].concat(), [path, ".lua"].concat(), ["lua/", path, "/init.lua"].concat()]
}
