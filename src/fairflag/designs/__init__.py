"""Study designs. Each says how flags fall by chance, and how much a comparison proves."""
