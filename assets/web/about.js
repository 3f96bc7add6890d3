const LOAD_MS = 8000;
const FAULTS = { 401: "denied", 403: "denied", 500: "failed" };

// The server's description of itself. Gives { about }, or { fault } with a key of the wording.
export async function fetchAbout({ server, token }) {
  try {
    const response = await fetch(new URL("about", server), {
      headers: token ? { "Avatar-Token": encodeURIComponent(token) } : {},
      credentials: "include",
      signal: AbortSignal.timeout(LOAD_MS),
    });
    if (response.status in FAULTS) return { fault: FAULTS[response.status] };
    const about = await response.json();
    return about.revision ? { about } : { fault: "unreachable" };
  } catch (error) {
    console.error(
      `<avatar-face> cannot use its server. Is it up, and does it allow ${location.origin}?`,
      error,
    );
    return { fault: "unreachable" };
  }
}
