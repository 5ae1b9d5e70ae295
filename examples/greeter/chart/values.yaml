# Whom to greet.
who: world

# Without its RoleBinding the controller runs, but is not allowed to read the Greeting.
roleBinding: true
