"""What a scanner does to an image: blur, sampling, noise and artefacts."""
