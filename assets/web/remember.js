// What a tab keeps across a reload. Storage throws where cookies are blocked; then nothing is kept.

export function remember(key, value) {
  try {
    sessionStorage.setItem(`avatar-face ${key}`, value);
  } catch {}
}

export function recall(key) {
  try {
    return sessionStorage.getItem(`avatar-face ${key}`);
  } catch {
    return null;
  }
}
