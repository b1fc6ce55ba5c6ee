//! The browsers that can be driven, and finding their programs.

use std::path::{Path, PathBuf};

use crate::{Error, Result, process};

const DRIVER: &str = "LOADSMITH_DRIVER";
const BROWSER: &str = "LOADSMITH_BROWSER";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// Chrome or Chromium
    #[value(alias = "chromium")]
    Chrome,
    Edge,
    Firefox,
}

pub struct Traits {
    /// The usual name first.
    pub drivers: &'static [&'static str],
    browsers: &'static [&'static str],
    /// Where the browser installs itself, below the folders for applications on Windows and macOS.
    homes: [&'static str; 2],
    /// The variable in which Selenium's bindings look for the driver.
    pub selenium_variable: &'static str,
    pub java_property: &'static str,
    pub browser_name: &'static str,
    /// The capability that holds its options.
    pub options: &'static str,
    pub driver_advice: &'static str,
    pub browser_advice: &'static str,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Chrome, Self::Edge, Self::Firefox];

    pub fn traits(self) -> Traits {
        match self {
            Self::Chrome => Traits {
                drivers: &["chromedriver", "chromium.chromedriver"],
                browsers: &["chromium", "google-chrome", "google-chrome-stable", "chromium-browser", "chrome"],
                homes: ["Google/Chrome/Application/chrome.exe", "Google Chrome.app/Contents/MacOS/Google Chrome"],
                selenium_variable: "SE_CHROMEDRIVER",
                java_property: "webdriver.chrome.driver",
                browser_name: "chrome",
                options: "goog:chromeOptions",
                driver_advice: "install it (Debian: apt-get install chromium-driver), or set LOADSMITH_DRIVER to its path",
                browser_advice: "install Chromium or Chrome (Debian: apt-get install chromium), or set LOADSMITH_BROWSER to its path",
            },
            Self::Edge => Traits {
                drivers: &["msedgedriver"],
                browsers: &["microsoft-edge", "microsoft-edge-stable", "msedge"],
                homes: ["Microsoft/Edge/Application/msedge.exe", "Microsoft Edge.app/Contents/MacOS/Microsoft Edge"],
                selenium_variable: "SE_EDGEDRIVER",
                java_property: "webdriver.edge.driver",
                browser_name: "MicrosoftEdge",
                options: "ms:edgeOptions",
                driver_advice: "install Microsoft Edge WebDriver, or set LOADSMITH_DRIVER to its path",
                browser_advice: "install Edge, or set LOADSMITH_BROWSER to its path",
            },
            Self::Firefox => Traits {
                drivers: &["geckodriver"],
                browsers: &["firefox", "firefox-esr"],
                homes: ["Mozilla Firefox/firefox.exe", "Firefox.app/Contents/MacOS/firefox"],
                selenium_variable: "SE_GECKODRIVER",
                java_property: "webdriver.gecko.driver",
                browser_name: "firefox",
                options: "moz:firefoxOptions",
                driver_advice: "install it (cargo install geckodriver), or set LOADSMITH_DRIVER to its path",
                browser_advice: "install Firefox (Debian: apt-get install firefox-esr), or set LOADSMITH_BROWSER to its path",
            },
        }
    }

    /// By the name of a browser or of a driver.
    pub fn called(name: &str) -> Self {
        let has = |part| name.to_lowercase().contains(part);
        match () {
            () if has("firefox") || has("gecko") => Self::Firefox,
            () if has("edge") => Self::Edge,
            () => Self::Chrome,
        }
    }

    fn of_program(path: &Path) -> Self {
        Self::called(&path.file_name().unwrap_or_default().to_string_lossy())
    }

    /// That of the program that the user named, or else the first that has a driver here.
    pub fn installed() -> Self {
        let named = [DRIVER, BROWSER].into_iter().find_map(named_in).map(|path| Self::of_program(&path));
        named.or_else(|| Self::ALL.into_iter().find(|kind| kind.find_driver().is_some())).unwrap_or(Self::Chrome)
    }

    pub fn find_driver(self) -> Option<PathBuf> {
        self.find(&[DRIVER, self.traits().selenium_variable], self.traits().drivers)
            .or_else(|| self.downloaded_driver())
    }

    /// The latest that Selenium Manager has put into its cache.
    fn downloaded_driver(self) -> Option<PathBuf> {
        let name = self.traits().drivers[0];
        let cache = named_in("SE_CACHE_PATH").or_else(|| Some(std::env::home_dir()?.join(".cache/selenium")))?;
        let files = walkdir::WalkDir::new(cache.join(name)).min_depth(3).max_depth(3).into_iter().flatten();
        let drivers =
            files.filter(|file| named_in(DRIVER).is_none() && file.path().file_stem().is_some_and(|stem| stem == name));
        drivers
            .max_by_key(|file| file.metadata().ok().and_then(|metadata| metadata.modified().ok()))
            .map(walkdir::DirEntry::into_path)
    }

    pub fn find_browser(self) -> Option<PathBuf> {
        self.find(&[BROWSER], self.traits().browsers)
    }

    /// Where the driver will find it, unless the user has named one.
    pub fn installed_browser(self) -> Option<PathBuf> {
        let unnamed = self.traits().homes.into_iter().filter(|_| named_in(BROWSER).is_none());
        self.find_browser().or_else(|| unnamed.filter_map(process::find_application).next())
    }

    fn find(self, variables: &[&str], names: &[&str]) -> Option<PathBuf> {
        match variables.iter().copied().filter_map(named_in).find(|path| Self::of_program(path) == self) {
            Some(path) => which::which(path).ok(),
            None => names.iter().find_map(|name| which::which(name).ok()),
        }
    }

    /// The driver, and the browser. Without one, the driver looks in the places where browsers install themselves.
    pub fn programs(self) -> Result<(PathBuf, Option<PathBuf>)> {
        let Traits { drivers, driver_advice, .. } = self.traits();
        let driver = self
            .find_driver()
            .ok_or_else(|| Error::input(format!("{} was not found", drivers[0])).help(driver_advice))?;
        let browser = self.find_browser();
        match named_in(BROWSER).filter(|path| browser.is_none() && Self::of_program(path) == self) {
            Some(path) => Err(Error::input(format!("{BROWSER} is {}, which is not a program", path.display()))),
            None => Ok((driver, browser)),
        }
    }
}

fn named_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}
