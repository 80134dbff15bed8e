export function openSensors(): Promise<void>;
