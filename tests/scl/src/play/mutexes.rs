//! The named mutexes of ACQUIRE and RELEASE.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::lock;
use crate::program::MutexName;

/// Turns a deadlock into an error.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Mutexes {
    owners: Mutex<HashMap<MutexName, usize>>,
    released: Condvar,
}

impl Mutexes {
    pub fn acquire(&self, mutex: &MutexName, user: usize) -> Result<(), String> {
        let owners = lock(&self.owners);
        if owners.get(mutex) == Some(&user) {
            return Err(format!("this user already holds the mutex `{}`", mutex.name));
        }
        let (mut owners, wait) = self
            .released
            .wait_timeout_while(owners, PATIENCE, |owners| owners.contains_key(mutex))
            .unwrap_or_else(PoisonError::into_inner);
        if wait.timed_out() {
            return Err(format!("the mutex `{}` was not free within {PATIENCE:?}", mutex.name));
        }
        owners.insert(mutex.clone(), user);
        Ok(())
    }

    pub fn release(&self, mutex: &MutexName, user: usize) -> Result<(), String> {
        let mut owners = lock(&self.owners);
        if owners.get(mutex) != Some(&user) {
            return Err(format!("this user does not hold the mutex `{}`", mutex.name));
        }
        owners.remove(mutex);
        self.released.notify_all();
        Ok(())
    }

    pub fn release_all(&self, user: usize) {
        lock(&self.owners).retain(|_, owner| *owner != user);
        self.released.notify_all();
    }
}
