# Whom to greet.
who: world

# Without its RoleBinding the controller runs, but may not see the Greeting.
roleBinding: true
