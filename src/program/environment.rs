//! What the program finds around it: stand-ins for the drivers, and the addresses of the hub and the proxy.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    path::Path,
    process::Command,
};

use tempfile::TempDir;
use url::Url;

use super::stand_in;
use crate::{
    Error, Result,
    browser::Kind,
    process,
    proxy::{Certificates, Proxy},
};

/// Suites, and Selenium's bindings for Node, read a grid's address from it.
const REMOTE_URL: &str = "SELENIUM_REMOTE_URL";

const PROXY_VARIABLES: [&str; 5] = ["LOADSMITH_PROXY_URL", "HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
/// Each replaces the system's list of authorities.
const BUNDLE_VARIABLES: [&str; 3] = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];

/// Dropping it deletes the stand-ins.
pub struct Environment {
    folder: TempDir,
    variables: Vec<(String, OsString)>,
    /// What `{name}` stands for in the command.
    placeholders: [(&'static str, String); 3],
}

/// The grid that the suite would use by itself.
pub fn own_grid() -> Option<Url> {
    Url::parse(&env::var(REMOTE_URL).ok()?).ok()
}

impl Environment {
    pub fn new(hub: &Url, proxy: &Proxy) -> Result<Self> {
        let folder = process::scratch_folder()?;
        let report = folder.path().join("junit.xml").to_string_lossy().into_owned();
        let (hub, proxy_url) = (hub.origin().ascii_serialization(), format!("http://{}", proxy.address));
        let placeholders = [("{webdriver}", hub.clone()), ("{proxy}", proxy_url.clone()), ("{junit}", report.clone())];
        let mut environment = Self { folder, variables: Vec::new(), placeholders };
        let prepared = environment.add_stand_ins().and_then(|()| environment.add_authority(proxy));
        prepared.map_err(|cause| Error::file("write to", environment.folder(), cause))?;

        environment.set(stand_in::HUB, &hub);
        environment.set("LOADSMITH_MARKER", format!("{hub}/{}", super::hub::MARKER));
        // Playwright reads this too and would then start no browser of its own, so it is only ever replaced.
        if own_grid().is_some() {
            environment.set(REMOTE_URL, &hub);
        }
        PROXY_VARIABLES.into_iter().for_each(|name| environment.set(name, &proxy_url));
        // Chromium takes this to mean that loopback is no exception; to other programs it is a list with no host.
        ["NO_PROXY", "no_proxy"].into_iter().for_each(|name| environment.set(name, "<-loopback>"));
        environment.set("NODE_USE_ENV_PROXY", "1");
        environment.add_option("PYTEST_ADDOPTS", &format!("'--junitxml={report}'"));
        Ok(environment)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.push((name.to_owned(), value.as_ref().to_owned()));
    }

    /// The user's own options follow, and so win.
    fn add_option(&mut self, name: &str, options: &str) {
        self.set(name, format!("{options} {}", env::var(name).unwrap_or_default()).trim_end());
    }

    fn add_stand_ins(&mut self) -> std::io::Result<()> {
        let (drivers, mut own) = (self.folder().join("drivers"), env::current_exe()?);
        fs::create_dir(&drivers)?;
        let mut properties = Vec::new();
        for kind in Kind::ALL {
            let traits = kind.traits();
            let path = drivers.join(traits.drivers[0]).with_extension(env::consts::EXE_EXTENSION);
            process::link_program(&own, &path)?;
            // If that took a copy, the others are links to it.
            own.clone_from(&path);
            self.set(traits.selenium_variable, &path);
            properties.push(format!("\"-D{}={}\"", traits.java_property, path.display()));
            kind.find_driver().into_iter().for_each(|real| self.set(&stand_in::real_driver_variable(kind), real));
        }
        self.add_option("JAVA_TOOL_OPTIONS", &properties.join(" "));
        // Selenium Manager then takes the driver on the PATH, and downloads none.
        self.set("SE_OFFLINE", "true");
        let others = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(std::iter::once(drivers).chain(env::split_paths(&others)))
            .map_err(std::io::Error::other)?;
        self.set("PATH", path);
        Ok(())
    }

    fn add_authority(&mut self, proxy: &Proxy) -> std::io::Result<()> {
        let [alone, bundle] = ["ca.pem", "bundle.pem"].map(|name| self.folder().join(name));
        let system = Certificates::Trusted(rustls_native_certs::load_native_certs().certs).to_pem().unwrap_or_default();
        fs::write(&alone, &proxy.authority)?;
        fs::write(&bundle, [proxy.authority.as_bytes(), &system].concat())?;
        ["LOADSMITH_CA", "NODE_EXTRA_CA_CERTS"].into_iter().for_each(|name| self.set(name, &alone));
        BUNDLE_VARIABLES.into_iter().for_each(|name| self.set(name, &bundle));
        Ok(())
    }

    /// Its output goes to standard error, as standard output is for the result.
    pub fn command(&self, words: &[OsString]) -> Result<Command> {
        let (name, arguments) = words.split_first().ok_or_else(|| Error::input("no command follows --"))?;
        let program =
            which::which(name).map_err(|_| Error::input(format!("there is no program `{}`", name.display())))?;
        let filled = |argument: &OsString| match argument.to_str() {
            Some(text) => {
                self.placeholders.iter().fold(text.to_owned(), |text, (name, value)| text.replace(name, value)).into()
            }
            None => argument.clone(),
        };
        let mut command = Command::new(program);
        command.args(arguments.iter().map(filled)).envs(self.variables.iter().cloned()).stdout(std::io::stderr());
        Ok(command)
    }
}
