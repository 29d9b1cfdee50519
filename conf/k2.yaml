# Decode with the k2 FSA. Every machine that runs the model then needs k2. `tune` fits the other settings.
decoding: {decoder: k2}
