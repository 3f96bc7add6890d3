const FAULTS = {
  NotAllowedError: "microphone-denied",
  SecurityError: "microphone-denied",
  NotFoundError: "microphone-missing",
};

// Gives { track }, or { fault } with a key of the wording.
export async function openMicrophone() {
  if (!navigator.mediaDevices) return { fault: "insecure" };
  const audio = { echoCancellation: true, noiseSuppression: true, channelCount: 1 };
  try {
    return { track: (await navigator.mediaDevices.getUserMedia({ audio })).getAudioTracks()[0] };
  } catch (error) {
    return { fault: FAULTS[error.name] ?? "microphone-busy" };
  }
}
